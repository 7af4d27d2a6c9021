"""Which actor an annotation is given to."""

import numpy as np
import pytest

from actionrec.datasets.annotations import Bout
from actionrec.pipeline.lanes import annotate, box_overlap, lanes_of


def test_the_overlap_of_boxes_is_their_intersection_over_their_union():
    assert box_overlap((0, 0, 4, 2), (1, 1, 6, 3)) == pytest.approx(3 / (8 + 18 - 3))
    assert box_overlap((0, 0, 2, 2), (5, 5, 2, 2)) == 0


@pytest.mark.parametrize(
    ("box", "owners"),
    [
        ((2, 0, 20, 40), ["ann"]),
        ((98, 0, 20, 40), ["bob"]),
        ((0, 100, 20, 40), []),
        (None, ["bob"]),
    ],
)
def test_a_bout_goes_to_the_actor_in_its_box_or_else_to_the_one_who_moves_most(box, owners):
    who, times = np.array(["ann", "bob"]), np.array([[0.0, 1.0]] * 2)
    boxes = np.array([[0, 0, 20, 40], [100, 0, 20, 40]])
    lanes = lanes_of(who, times, boxes, activity=np.array([1, 5]))
    annotations = annotate(lanes, [Bout(0, 1, "sit", box=box)], "a.mp4")
    assert [bout.who for each in annotations for bout in each.bouts] == owners
