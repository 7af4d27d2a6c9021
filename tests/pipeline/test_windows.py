from actionrec.pipeline.cells import Cell
from actionrec.pipeline.windows import Window


def levelled_weights(activities, own):
    cells = [Cell(n, n + 1, (8, 8), activity=each) for n, each in enumerate(activities)]
    window = Window(cells[own], [(cell, 1.0) for cell in cells]).levelled()
    return {cell.start: weight for cell, weight in window.cells}


def test_a_vigorous_neighbour_counts_no_more_than_the_middle_and_a_drowning_one_not_at_all():
    weights = levelled_weights([60, 8, 4, 4, 2, 4, 0], own=4)
    assert weights == {1: 0.5, 2: 1, 3: 1, 4: 1, 5: 1, 6: 1}


def test_a_window_with_a_still_middle_keeps_its_weights():
    assert levelled_weights([9, 0, 0, 0, 0, 0], own=3) == dict.fromkeys(range(6), 1)
