from dataclasses import replace

import numpy as np
import pytest

from actionrec.datasets.clips import TEST, TRAIN, Clip
from actionrec.datasets.loading import load_dataset
from actionrec.errors import ActionrecError, UsageError
from actionrec.evaluation.folds import NO_GROUP, make_folds, needs_signatures
from actionrec.evaluation.signatures import clip_signature
from actionrec.settings.schema import Data
from tests.helpers import shared


def folds_of(clips, **settings):
    return make_folds(clips, Data(**settings), None)


def clips(people=10, subjects=True, labels="abc"):
    return [
        Clip(f"{a}/{p}", "", a, str(p) if subjects else "") for a in labels for p in range(people)
    ]


@pytest.mark.parametrize(
    ("protocol", "folds", "tested"),
    [
        ("auto", 5, 30),
        ("holdout", 1, 6),
        ("leave-one-out", 30, 30),
        ("leave-one-subject-out", 10, 30),
    ],
)
def test_folds_are_disjoint_and_keep_subjects_together(protocol, folds, tested):
    made, subjects = folds_of(clips(), protocol=protocol), np.tile(np.arange(10), 3)
    assert (len(made.names), made.test.sum(), made.test.sum(axis=0).max()) == (folds, tested, 1)
    assert (made.train == ~made.test).all()
    if protocol != "leave-one-out":
        assert not any(set(subjects[test]) & set(subjects[~test]) for test in made.test)
    assert sorted(fold for group in made.sharing() for fold in group) == list(range(folds))
    assert len(made.sharing()) <= 5


def test_kfold_is_stratified_and_keeps_copies_of_a_video_together():
    assert (folds_of(clips(subjects=False)).test.reshape(5, 3, 10).sum(axis=2) == 2).all()
    copies = [Clip(f"{a}/{n}", "", a, digest=f"{a}{n // 2}") for a in "ab" for n in range(10)]
    test = folds_of(copies).test
    assert (test[:, ::2] == test[:, 1::2]).all()


def test_small_classes_are_named(caplog):
    assert len(folds_of(clips(3, False)).names) == 3
    folds_of(clips(subjects=False) + clips(2, False, ["rare"]))
    assert "'rare' (2)" in caplog.text


def test_impossible_splits_say_what_is_lacking():
    with pytest.raises(ActionrecError, match="--subject"):
        folds_of(clips(subjects=False), protocol="leave-one-subject-out")
    with pytest.raises(ActionrecError, match="--splits"):
        folds_of(clips(), protocol="official")
    with pytest.raises(ActionrecError, match="two or more labels"):
        folds_of(clips(labels="a"))


def ranges(source, labels, step=2, length=2):
    return [
        Clip(f"{source}@{n * step}", source, label, start=n * step, end=n * step + length)
        for n, label in enumerate(labels)
    ]


def overlap(clips):
    return np.array(
        [
            [a.source == b.source and a.start < b.end and b.start < a.end for b in clips]
            for a in clips
        ]
    )


def assert_honest_and_trainable(clips, made):
    assert (made.test.sum(axis=0) == 1).all()
    labels = np.array([clip.label for clip in clips])
    for train, test in zip(made.train, made.test, strict=True):
        assert not overlap(clips)[np.ix_(train, test)].any()
        assert set(labels[train]) == set(labels)


def test_enough_recordings_are_kept_whole():
    listed = [clip for source in "uvwxyz" for clip in ranges(source, "abab")]
    made = folds_of(listed)
    by_recording = made.test.argmax(axis=0).reshape(6, 4)
    assert (by_recording == by_recording[:, :1]).all()
    assert (len(made.names), made.groups.how) == (5, "by recording, into 6 groups")


def test_one_recording_is_cut_into_stretches_of_time():
    made = folds_of(ranges("v", "ab" * 20))
    by_stretch = made.test.argmax(axis=0).reshape(5, 8)
    assert (by_stretch == by_stretch[:, :1]).all()
    assert (made.train == ~made.test).all()
    assert made.groups.how == "by stretch of time, into 5 groups"


@pytest.mark.parametrize(
    "listed",
    [
        ranges("v", sorted("abcdefgh" * 5)),  # each class in a part of its own
        [clip for label in "abcdef" for clip in ranges(label, label * 10)],  # a recording a class
        ranges("v", "a" * 30 + "b" * 30, step=1, length=3),  # sliding windows
        ranges("v", "aaabbb" * 10, step=1, length=3) + ranges("w", "ab" * 5),
    ],
)
def test_ranges_never_overlap_across_folds_and_every_class_is_trained(listed):
    made = folds_of(listed)
    assert len(made.names) == 5
    assert_honest_and_trainable(listed, made)
    assert made.train.mean() > 0.6


def test_overlapping_ranges_share_a_fold_where_gaps_allow():
    bouts = ranges("v", "ab" * 7, step=10, length=3)
    listed = [replace(c, start=c.start + n, end=c.end + n) for c in bouts for n in range(3)]
    made = folds_of(listed)
    assert_honest_and_trainable(listed, made)
    assert (made.train == ~made.test).all()


def test_a_rare_class_does_not_cut_its_recording(caplog):
    listed = [clip for source in "uvwxy" for clip in ranges(source, "abab")]
    made = folds_of(listed + ranges("z", ["a", "b", "a", "rare", "rare"]))
    assert len(set(made.test.argmax(axis=0)[-5:])) == 1
    assert "never trained on when tested: rare" in caplog.text


def test_leave_one_out_drops_copies_and_overlaps_and_nothing_else():
    listed = ranges("v", "abab", step=2, length=3) + ranges("w", "ab")
    listed += [Clip(name, name, "a", digest="same") for name in ("x", "y")]
    expected = ~overlap(listed)
    expected[-2:, -2:] = False
    assert (folds_of(listed, protocol="leave-one-out").train == expected).all()


def test_a_copy_filed_under_another_subject_is_not_trained_on():
    listed = clips(3)
    listed[:2] = [replace(clip, digest="same") for clip in listed[:2]]
    assert not folds_of(listed, protocol="leave-one-subject-out").train[:2, :2].any()


def with_roles(listed):
    return [replace(clip, roles=TEST if clip.id.endswith("0") else TRAIN) for clip in listed]


@pytest.mark.parametrize("protocol", ["auto", "official", "holdout"])
def test_given_roles_are_obeyed(protocol):
    made = folds_of(with_roles(clips(subjects=False)), protocol=protocol)
    assert np.flatnonzero(made.test).tolist() == [0, 10, 20]
    assert (made.train == ~made.test).all()


def test_footage_on_both_sides_is_refused_unless_the_lists_are_published(caplog):
    listed = with_roles(clips())
    listed[:2] = [replace(clip, digest="same") for clip in listed[:2]]
    with pytest.raises(ActionrecError, match="both train and test: a/0, a/1;"):
        folds_of(listed)
    assert folds_of(listed, splits="lists").train.sum() == 27
    assert "both train and test: a/0, a/1;" in caplog.text


def test_subjects_are_compared_ignoring_case():
    people = ["Daria", "daria", "eli"]
    listed = [Clip(f"{a}/{n}", "", a, who) for a in "ab" for n, who in enumerate(people)]
    assert folds_of(listed, protocol="leave-one-subject-out").names == ["Daria", "eli"]
    made = folds_of(listed, test_subjects=("DARIA",))
    assert (made.protocol, made.test.tolist()) == ("holdout", [[True, True, False] * 2])
    assert made.groups.how == "by subject"


def test_test_subjects_are_never_ignored():
    with pytest.raises(UsageError, match="names nobody, but no clip"):
        folds_of(clips(), test_subjects=("1", "nobody"))
    with pytest.raises(UsageError, match="no meaning with the protocol 'kfold'"):
        folds_of(clips(), test_subjects=("1",), protocol="kfold")
    with pytest.raises(ActionrecError, match="no clip is left to train on"):
        folds_of(clips(2), test_subjects=("0", "1"))
    made = folds_of(with_roles(clips()), test_subjects=("1",))
    assert np.flatnonzero(made.test).tolist() == [1, 11, 21]
    assert not made.train[0, [0, 10, 20]].any()


def test_clips_with_no_label_are_in_no_fold():
    made = make_folds([Clip("stray", ""), *clips()], Data(), np.full((31, 4), np.nan))
    assert not (made.train | made.test)[:, 0].any()
    assert made.groups.numbers[0] == NO_GROUP


def test_whole_recordings_need_no_labels():
    recordings = [Clip(f"r{n}", f"r{n}", digest=str(min(n, 2))) for n in range(4)]
    made = make_folds(recordings, Data(), None, labelled=False)
    assert sorted(made.test.tolist()) == [[0, 0, 1, 1], [0, 1, 0, 0], [1, 0, 0, 0]]
    assert (made.train == ~made.test).all()


def test_signatures_are_needed_unless_subjects_settle_the_groups():
    assert not needs_signatures(clips(), Data())
    assert needs_signatures(clips(), Data(protocol="leave-one-out"))
    assert needs_signatures(clips(subjects=False), Data(protocol="all"))
    assert needs_signatures(clips(people=1), Data(protocol="all"))


def test_folds_follow_the_seed_and_not_the_content():
    listed = clips(40, subjects=False)
    edited = [replace(clip, digest=clip.id[::-1]) for clip in listed]
    assert (folds_of(listed).test == folds_of(edited).test).all()
    assert (folds_of(listed).test != folds_of(listed, seed=1).test).any()


def test_weizmann_gets_its_folds_and_its_published_leave_one_out():
    listed = load_dataset([shared("weizmann")], Data()).clips
    signatures = np.array([clip_signature(clip, 25) for clip in listed])
    for named in (listed, [replace(clip, id=f"clip_{n}") for n, clip in enumerate(listed)]):
        made = make_folds(named, Data(), signatures)
        assert len(made.names) == 5
        assert made.train.reshape(5, 10, 9).sum(axis=2).min() >= 5
    made = make_folds(listed, Data(protocol="leave-one-out"), signatures)
    assert (made.train == ~np.eye(90, dtype=bool)).all()
