import csv
import io
import math
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actionrec.datasets.lists import read_list
from actionrec.datasets.loading import load_dataset
from actionrec.errors import ActionrecError
from actionrec.settings.schema import Data
from tests.helpers import shared

CLEAN = "path,label,subject,split,start,end\na/x.avi,NA,007,train,1.5,65\nb/é.avi,café,1,test,,\n"
SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def clips(folder, content):
    (folder / "list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_list(folder / "list.csv")


def test_values_stay_as_typed(tmp_path):
    first, second = clips(tmp_path, CLEAN)
    assert (first.source, first.label, first.subject) == (str(tmp_path / "a/x.avi"), "NA", "007")
    assert (first.roles, first.start, first.end) == ("1", 1.5, 65)
    assert (second.label, second.subject, second.roles, second.end) == ("café", "1", "2", math.inf)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace("1.5", '"1,5"').replace("65", "1:05"),
        CLEAN.replace("65", "0:01:05.0").replace("train", "Train "),
        CLEAN.replace("65", "6.5E+01").replace("1.5", '"0,001.5"'),
        CLEAN.replace("/", "\\").replace(",", ", "),
        "Paths of my clips,,,\n\n" + CLEAN.replace("\nb", "\n,,,,,\n\nb") + ",,,\n",
        "Video\n" + CLEAN.replace("path,label", "file_name,Class"),
        CLEAN.replace("start,end", "Start (s),Stop (s)"),
        CLEAN.replace("start,end", "startTime,time_end"),
        CLEAN.replace("start,end", "onset_ms,offset [ms]").replace("1.5,65", "1500,65000"),
        CLEAN.replace("end", "Duration (s)").replace("65", "63.5"),
        CLEAN.replace("end", "end,video,start_frame,stop").replace("65", "65,x,37,9"),
        CLEAN.replace("test", "val"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "End (s),Notes,PATH,Split,Label,Start,Subject\n"
        '65,"two\nlines",a/x.avi,train,NA,1.5,007\n,,b/é.avi,test,café,,1',
    ],
)
def test_spreadsheet_forms_give_the_same_clips(tmp_path, content):
    assert clips(tmp_path, content) == clips(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("what,label\na.avi,x", "no header with a 'path'"),
        ("", "no header with a 'path'"),
        ("a.avi 1 5 7", "no header, and it is not clear"),
        ("a.avi,walk,anna", "no header, and it is not clear"),
        ("path,start_frame,end_frame\na.avi,1,50", "'start_frame' looks like a time"),
        ("path,start,Cut out\na.avi,1,0:50", "'Cut out' looks like a time"),
        ("path,offset,duration\na.avi,5,2", "'offset' looks like a time"),
        ("path,time\na.avi,0:05-0:09", "'time' looks like a time"),
        ("youtube_id,label\nabc,x", "none of its videos .abc."),
        ("path,split\na.avi,train\na.avi,val", "both train and test"),
        (
            "path,split,start,end\na.avi,train,0,90\na.avi,train,1,2\na.avi,test,50,60",
            "lines 2 and 4.*both train and test",
        ),
        ("path,split\na.avi,train\n./a.avi,test", "lines 2 and 3.*both train and test"),
        ("path,split,start\na.avi,train,\na.avi,test,5", "both train and test"),
        ("path,label\na.avi,x\na.avi,y", "listed twice"),
        ("path,split\na.avi,maybe", "line 2.*'maybe'"),
        ("path,split\na.avi,test\nb.avi,", "line 3.*blank"),
        ("path,start\n\na.avi,1,5", "line 3.*more cells"),
        ("path,start\na.avi,1:75", "'1:75' is not a time"),
        ("path,start,end\na.avi,5,2", "no later than it starts"),
        ("path,label\n,x", "no usable path"),
        ('path,label\na.avi,"x\nb.avi,y\n', "line 2.*quotation mark"),
        ('path,notes\na.avi,"x\nb.avi,y\n', "line 2.*quotation mark"),
        ("path,label,label\na.avi,x,y", "two 'label'"),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(ActionrecError, match=message):
        clips(tmp_path, content)


@pytest.mark.parametrize(
    "content",
    [
        "a (1).mp4 brush hair\nb, c.avi 007\n",
        'a (1).mp4,brush hair\r\n\r\n"b, c.avi",007',
        'brush hair,a (1).mp4\n007,"b, c.avi"',
        "sep=;\nMy clips;\n\na (1).mp4;brush hair\nb, c.avi;007",
        "a (1).mp4;brush hair;;\nb, c.avi;007;;",
        "a (1).mp4\tbrush hair\nb, c.avi\t007",
    ],
)
def test_a_list_needs_no_header(tmp_path, content):
    found = [(clip.id, clip.label) for clip in clips(tmp_path, content)]
    assert found == [("a (1).mp4", "brush hair"), ("b, c.avi", "007")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a b.mp4", ("a b.mp4", "", "", 0, math.inf)),
        ('"a,b.mp4"', ("a,b.mp4", "", "", 0, math.inf)),
        ("a.mp4,clip", ("a.mp4", "clip", "", 0, math.inf)),
        ("a.mp4,1,2.5,run,test", ("a.mp4", "run", "2", 1, 2.5)),
        ("a.mp4 run 1 2.5", ("a.mp4", "run", "", 1, 2.5)),
        ("some frames 120 3", ("some frames", "3", "", 0, math.inf)),
    ],
)
def test_columns_without_headings_are_known_by_their_cells(tmp_path, content, expected):
    (tmp_path / "some frames").mkdir()
    for name in ("1.jpg", "2.jpg"):
        (tmp_path / "some frames" / name).touch()
    (clip,) = clips(tmp_path, content)
    assert (clip.id, clip.label, clip.roles, clip.start, clip.end) == expected


def test_ids_find_downloads_that_are_cut_or_whole_and_count_the_absent(tmp_path):
    (tmp_path / "run").mkdir()
    for name in ("run/-a_000010_000020.mp4", "b.webm"):
        (tmp_path / name).touch()
    (tmp_path / "l.csv").write_text(
        "label,youtube_id,time_start,time_end,split\n"
        "run,-a,10,20,train\nhop,b,30,40,validate\nhop,gone,0,10,train\n"
    )
    dataset = load_dataset([tmp_path / "l.csv"], Data())
    found = [(clip.id, clip.label, clip.roles) for clip in dataset.clips]
    assert found == [("b@30-40", "hop", "2"), ("run/-a_000010_000020", "run", "1")]
    assert dataset.absent == 1


def test_validation_trains_when_there_is_a_test_side(tmp_path):
    found = clips(tmp_path, "path,split\na.avi,train\nb.avi,val\nc.avi,test")
    assert [clip.roles for clip in found] == ["1", "1", "2"]


def test_a_path_is_found_in_another_case_or_normal_form(tmp_path):
    (tmp_path / "Cafe\u0301").mkdir()
    (tmp_path / "Cafe\u0301/A.MP4").touch()
    (clip,) = clips(tmp_path, "path\ncaf\xe9/a.mp4")
    assert os.path.samefile(clip.source, tmp_path / "Cafe\u0301/A.MP4")


def test_many_ranges_of_one_video_may_touch_but_not_overlap(tmp_path):
    rows = [f"a.avi,{('train', 'test')[n % 2]},{n},{n + 1}" for n in range(10_000)]
    text = "\n".join(["path,split,start,end", *rows])
    assert len(clips(tmp_path, text)) == 10_000
    with pytest.raises(ActionrecError, match="lines 10001 and 10002"):
        clips(tmp_path, text + "\na.avi,train,9999.5,10001")


@pytest.mark.parametrize("order", [1, -1])
def test_subjects_that_differ_in_case_are_one(tmp_path, order):
    names = ["daria", "Daria", "ELI", "eli", "eli"][::order]
    rows = [f"{name}_{n}.avi,{name}" for n, name in enumerate(names)]
    (tmp_path / "l.csv").write_text("\n".join(["path,subject", *rows]))
    for data in (Data(), Data(subject="(.*)_")):
        found = load_dataset([tmp_path / "l.csv"], data).clips
        assert {clip.subject for clip in found} == {"Daria", "eli"}


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("gopro", ["walk"]),
        ("train-val", ["bend"] * 3 + ["walk"] * 3 + ["bend"] * 2 + ["walk"] * 2),
        ("lists/spaces.txt", ["0", "1"]),
        ("lists/no_header.csv", ["bend", "walk"]),
        ("lists/metadata.csv", ["bend", "walk"]),
        ("lists/kinetics.csv", ["bend"]),
    ],
)
def test_ordinary_folders_and_lists(name, labels):
    found = load_dataset([shared(f"ordinary/{name}")], Data()).clips
    assert [clip.label for clip in found] == labels
    assert all(os.path.isfile(clip.source) for clip in found)


def test_names_are_local_files_and_ids_stay_inside_the_stage_folder(tmp_path):
    (tmp_path / "l.csv").write_text(
        "path\nhttp://localhost/a.avi\npipe:0\n../../up.avi\n#b.avi\nindex.avi"
    )
    found = load_dataset([tmp_path / "l.csv"], Data()).clips
    assert len(found) == 5
    assert all(
        c.source.startswith("/") and ".." not in c.id and c.id[0] != "/" and c.id != "index"
        for c in found
    )


NAMES = st.text("abcXé01 #-()[]!&;+~@,'\"=", min_size=1, max_size=8).map(str.strip).filter(bool)


@SEEDED
@given(
    st.dictionaries(NAMES, NAMES, min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_no_row_is_lost_or_changed(tmp_path_factory, labels, delimiter, encoding, quoting):
    text, rows = io.StringIO(), [(label, f"{name}.avi") for name, label in labels.items()]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("label", "path"), *rows])
    found = clips(tmp_path_factory.getbasetemp(), text.getvalue().encode(encoding))
    assert [(clip.label, clip.id) for clip in found] == rows


@SEEDED
@given(
    st.binary(max_size=6) | st.sampled_from([b'"', b"\n", b",", b"/..", b"\0"]),
    st.integers(0, len(CLEAN)),
)
def test_damage_gives_every_row_or_a_message(tmp_path_factory, junk, at):
    content = CLEAN.encode()
    try:
        found = clips(tmp_path_factory.getbasetemp(), content[:at] + junk + content[at:])
    except ActionrecError as error:
        assert "list.csv, line" in str(error)
    else:
        assert len(found) >= 2
