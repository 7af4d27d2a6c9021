import numpy as np

from actionrec.datasets.annotations import Bout
from actionrec.evaluation.timelines import load_timelines
from actionrec.store import kinds
from actionrec.store.artifact import Header, writing
from actionrec.store.timelines import Timeline, write_timelines


def stored(path, *timelines):
    with writing(path, Header(kinds.TIMELINE, "")) as file:
        write_timelines(file, timelines)
    return path


def test_the_ranges_of_one_video_are_joined_in_order_of_time(tmp_path):
    early, late = np.array([[0.0, 1.0]]), np.array([[4.0, 5.0]])
    path = stored(
        tmp_path / "t.h5",
        Timeline("/a.mp4", [Bout(4, 5, "run")], 5, ["run"], late, np.ones((1, 1)), ranges=late),
        Timeline("/a.mp4", [Bout(0, 1, "run")], 1, ["run"], ranges=early),
        Timeline("/b.mp4", [], 3),
    )
    whole, joined = load_timelines([path])
    assert (whole.video, joined.video, joined.seconds) == ("/b.mp4", "/a.mp4", 5)
    assert joined.segments == [Bout(0, 1, "run"), Bout(4, 5, "run")]
    assert joined.ranges.tolist() == [[0, 1], [4, 5]]
    assert (joined.times.tolist(), joined.probabilities.tolist()) == ([[4, 5]], [[1]])
