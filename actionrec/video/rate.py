"""Pictures brought near the working rate: a fast video's are skipped, a slow one's filled in."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from statistics import median_low

from actionrec.video.between import between
from actionrec.video.picture import Picture

# A video's slowness is its usual step from picture to picture over the working rate's step.
_SLOW = 1.22  # up to here it is left alone, as is 25 frames a second against 30
_SLIGHTLY_SLOW = 1.65  # up to here two steps become three, and beyond it each is divided
_MOST_PARTS = 12  # a step is divided into at most this many
_TIME_LAPSE_SECONDS = 0.55  # pictures that are further apart do not show how things moved
_PAUSE = 2.5  # usual steps: a longer one is a pause in the recording, and stays one
_RECENT_STEPS = 64  # the usual step is the median of this many, so a few slow seconds do not count
_FIRST_PICTURES = 6  # this many are read ahead, to tell a slow video from an early gap
_AVERAGED_STEPS = 16  # the mean of this many says how many pictures make a working step


def at_rate(pictures: Iterable[Picture], rate: float, *, even: bool = False) -> Iterator[Picture]:
    """Give pictures at about `rate` a second, or all of them if that is 0.

    With `even`, pictures are skipped by their count, and otherwise by their times. After a seek,
    the choice is the one that a read from the start would have made.
    """
    pictures = iter(pictures)
    if not rate:
        return pictures
    return _paced(pictures, 1 / rate, even)


def _paced(pictures: Iterator[Picture], interval: float, even: bool) -> Iterator[Picture]:
    """Skip and interpolate pictures so that they come about `interval` seconds apart."""
    head = list(islice(pictures, _FIRST_PICTURES))
    if not head:
        return
    skipped = head[0].skipped
    opening = [*skipped[:_FIRST_PICTURES], *(picture.time for picture in head)][:_FIRST_PICTURES]
    skipper = _EvenSkipper(interval, opening) if even else _Skipper(interval)
    for time in skipped:  # replay what a seek passed over, to reach the state of a whole read
        skipper.keeps(time)
    times = [*skipped[-_RECENT_STEPS:], *(picture.time for picture in head)]
    # The steps up to the first picture are known, and at a video's start those read ahead too.
    known = times[: max(len(times) - len(head) + 1, _FIRST_PICTURES)]
    steps = deque((later - earlier for earlier, later in pairwise(known)), _RECENT_STEPS)

    before, counted_to = None, known[-1]
    for picture in chain(_emptying(head), pictures):
        is_kept, shares = skipper.keeps(picture.time), [1.0]
        if before is not None:
            step = picture.time - before.time
            if picture.time > counted_to:
                steps.append(step)
            if step > _SLOW * interval:
                shares = _shares(step, median_low(steps), interval, picture.number)
            if shares[0] < 1:
                yield from between(before, picture, [share for share in shares if share < 1])
        if is_kept and shares[-1] == 1:
            yield picture
        before = picture


def _emptying(pictures: list[Picture]) -> Iterator[Picture]:
    """Give a list's pictures and remove them from it, so that their memory can be freed."""
    while pictures:
        yield pictures.pop(0)


def _shares(step: float, usual: float, interval: float, number: int) -> list[float]:
    """Place frames along the step up to picture `number`. The share 1 is that picture itself."""
    slowness = usual / interval
    if slowness <= _SLOW or usual > _TIME_LAPSE_SECONDS or step > _PAUSE * usual:
        return [1.0]
    if slowness <= _SLIGHTLY_SLOW:
        return [2 / 3] if number % 2 else [1 / 3, 1.0]
    # Halves are rounded up with room to spare, lest timestamps' own rounding decide them.
    usual_parts = min(int(slowness + 0.55), _MOST_PARTS)
    parts = max(round(usual_parts * step / usual), 1)
    return [part / parts for part in range(1, parts + 1)]


class _Skipper:
    """Keeps the picture that is nearer to the time due than the one after it will be."""

    def __init__(self, interval: float) -> None:
        self._interval, self._previous, self._due = interval, 0.0, float("-inf")

    def keeps(self, time: float) -> bool:
        gap, self._previous = time - self._previous, time
        if time < self._due - gap / 2:
            return False
        self._due = time + self._interval
        return True


class _EvenSkipper:
    """Keeps every second picture, or third, and so on, as the mean step between them requires.

    Pictures are usually taken at even intervals although their timestamps are uneven, as when 25
    a second are stored on a clock of 30. To choose by those would make steady motion jerk.

    Parameters
    ----------
    interval
        Seconds between working frames.
    opening
        The times of the video's first few pictures, which give the first mean.
    """

    def __init__(self, interval: float, opening: list[float]) -> None:
        self._interval, self._longest = interval, _SLOW * interval
        steps = (later - earlier for earlier, later in pairwise(opening))
        self._steps = deque((step for step in steps if step <= self._longest), _AVERAGED_STEPS)
        self._previous, self._waited = float("-inf"), 0

    def keeps(self, time: float) -> bool:
        step, self._previous = time - self._previous, time
        if step <= self._longest:  # a picture after a longer step is always kept
            self._steps.append(step)
            self._waited += 1
            # The moment halfway to the next picture, in seconds since the last one that was kept.
            halfway = (self._waited + 0.5) * sum(self._steps) / len(self._steps)
            if halfway < self._interval:
                return False
        self._waited = 0
        return True
