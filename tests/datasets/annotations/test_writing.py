import csv
import io
import json
import os
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actionrec.datasets.annotations import (
    LINE_SUFFIXES,
    ONE_VIDEO_SUFFIXES,
    WRITTEN_SUFFIXES,
    AnnotationWriter,
    Bout,
    Recording,
    read_annotations,
    write_annotations,
)
from actionrec.datasets.annotations.records import in_order
from actionrec.datasets.clips import Clip
from actionrec.errors import ActionrecError, UsageError
from actionrec.settings.schema import Data

SEEDED = settings(derandomize=True, max_examples=60, deadline=None, database=None)
AWKWARD = ["=1+1", "-a", "<b>", "a --> b", "007", "'=x", "&amp;", "NOTE", "none", "a.mp4", "label"]
TEXT = st.sampled_from(AWKWARD) | st.text("aé走1 ,;|'\"=-<>&%\\", max_size=6).map(str.strip).filter(
    bool
)
NAMES = ["a.mp4", "b/a.mp4", "-x, y.AVI", "50%20 #1 -->.mp4", "caf\udce9/\udcfc.avi", "走/é.1.avi"]


@st.composite
def bouts_of_a_video(draw):
    start = draw(st.integers(0, 5000) | st.integers(0, 10**8))
    length = draw(st.just(0) | st.integers(2, 5000))
    who = draw(st.sampled_from(["", "", "1", "<a> & 'b'", "=c"]))
    box = draw(st.none() | st.just((-3.0, 0.5, 20.0, 1000.25)))
    score = draw(st.just(1.0) | st.floats(0, 1))
    return Bout(start / 1000, (start + length) / 1000, draw(TEXT), who, score, box)


@pytest.mark.parametrize("suffix", WRITTEN_SUFFIXES)
@SEEDED
@given(
    st.dictionaries(st.sampled_from(NAMES), st.lists(bouts_of_a_video(), max_size=5), min_size=1)
)
def test_what_is_written_reads_back_the_same(tmp_path_factory, suffix, videos):
    folder, path = tmp_path_factory.mktemp("videos"), tmp_path_factory.mktemp("out") / f"t{suffix}"
    recordings = []
    for name, bouts in list(videos.items())[: 1 if suffix in ONE_VIDEO_SUFFIXES else None]:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
        recordings.append(Recording(Clip(name, str(folder / name)), in_order(bouts)))
    write_annotations(path, suffix, recordings)
    path.read_bytes().decode("utf-8")
    found = read_annotations([path], Data())
    assert {r.clip.source: set(r.bouts) for r in found} == {
        r.clip.source: set(r.bouts) for r in recordings
    }


def written(suffix, *bouts):
    text = io.StringIO(newline="")
    write_annotations(text, suffix, [Recording(Clip("a", "/v/a.mp4"), bouts)])
    return text.getvalue()


def test_columns_and_keys():
    bout = Bout(np.float64(1), 2.5, "=caf\udce9\n1", score=np.float32(0.5))
    rows = [
        ["start", "end", "label", "score", "video"],
        ["1.0", "2.5", "'=café 1", "0.5", "/v/a.mp4"],
    ]
    assert list(csv.reader(io.StringIO(written(".csv", bout)))) == rows
    person = Bout(1, 2.5, "run", "7", 0.5, (1, 2, 3, 4))
    assert written(".csv", person).endswith(
        "video,who,box\r\n1.0,2.5,run,0.5,/v/a.mp4,7,1 2 3 4\r\n"
    )
    fields = {"video": "/v/a.mp4", "start": 1, "end": 2.5, "label": "run", "score": 0.5}
    assert json.loads(written(".jsonl", person)) == fields | {"who": "7", "box": [1, 2, 3, 4]}
    results = json.loads(written(".json", Bout(1, 2.5, "run", score=0.5)))["results"]
    assert results == {"a": [{"label": "run", "score": 0.5, "segment": [1, 2.5]}]}
    cue = "\n\n00:00:01.000 --> 01:00:00.000\n&lt;b&gt;--&gt;\n"
    assert written(".vtt", Bout(1, 3599.9999, "<b>-->")).endswith(cue)


def test_no_tier_holds_an_overlap_or_an_instant_or_two_people():
    bouts = [
        Bout(0, 2, "a"),
        Bout(1, 3, "b"),
        Bout(2, 2, "c"),
        Bout(2, 4, "d"),
        Bout(0, 1, "a", "Bo"),
    ]
    root = ElementTree.fromstring(written(".eaf", *bouts))
    times = {
        slot.get("TIME_SLOT_ID"): int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")
    }
    assert all(a <= b for a, b in pairwise(times.values()))
    tiers = {
        (tier.get("TIER_ID"), tier.get("PARTICIPANT")): [
            (times[each.get("TIME_SLOT_REF1")], times[each.get("TIME_SLOT_REF2")])
            for each in tier.iter("ALIGNABLE_ANNOTATION")
        ]
        for tier in root.iter("TIER")
    }
    assert tiers == {
        ("actions", None): [(0, 2000), (2000, 2001)],
        ("actions 2", None): [(1000, 3000)],
        ("actions 3", None): [(2000, 4000)],
        ("Bo: actions", "Bo"): [(0, 1000)],
    }


@pytest.mark.parametrize("suffix", LINE_SUFFIXES)
def test_each_bout_is_on_disk_as_soon_as_it_is_added(tmp_path, suffix):
    path, bouts = tmp_path / f"t{suffix}", (Bout(0, 1, "a"), Bout(1, 2, "b", score=0.25))
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = AnnotationWriter(stream, suffix)
        for count, bout in enumerate(bouts, 1):
            writer.add("a.mp4", bout)
            (recording,) = read_annotations([path], Data(), need_videos=False)
            assert recording.bouts == bouts[:count]


def test_what_a_format_cannot_hold_is_refused_before_the_file_is_made(tmp_path):
    two = [Recording(Clip(name, f"/{name}"), ()) for name in "ab"]
    for suffix, message in ((".vtt", "one video"), (".eaf", "one video"), (".srt", "not '.srt'")):
        with pytest.raises(UsageError, match=message):
            write_annotations(tmp_path / "t", suffix, two)
    assert not os.listdir(tmp_path)


def test_subtitles_that_were_edited_elsewhere(bouts):
    text = "WEBVTT\n\nNOTE hi\n\n1\n00:01.000 --> 00:02.500 line:0\n<v.a Ann><i>pour</i>\ntea\n"
    assert bouts("a.mp4.vtt", text.replace("\n", "\r\n")) == {"a": [(1, 2.5, "pour tea", "Ann")]}
    with pytest.raises(ActionrecError, match="line 5: expected a cue's times"):
        bouts("a.vtt", text.replace("-->", "->"))


@pytest.mark.parametrize("suffix", WRITTEN_SUFFIXES)
@SEEDED
@given(st.text('"\n,<{[-9e\0', max_size=2), st.floats(0, 1), st.integers(0, 3))
def test_damage_gives_bouts_or_a_message(tmp_path_factory, suffix, junk, place, cut):
    text = written(suffix, Bout(1, 2, "run", "Ann", 0.5, (1, 2, 3, 4)), Bout(3, 4, "hop"))
    path, at = tmp_path_factory.getbasetemp() / f"damaged{suffix}", int(place * len(text))
    path.write_text(text[:at] + junk + text[at + cut :], newline="")
    try:
        found = read_annotations([path], Data(), need_videos=False)
    except ActionrecError as error:
        assert path.name in str(error)
    else:
        assert all(0 <= b.start <= b.end and b.label for r in found for b in r.bouts)
