import numpy as np
import pytest

from actionrec.motion.sparse import Vectors
from actionrec.settings.schema import Model
from actionrec.templates.mixtures import ModelBuilder, models_by_grid

ONE_BLOCK = Model(frame=(), block=100, centred=False)


def vectors(angle, magnitude, x=50.0, y=50.0):
    angle, magnitude, x, y = (
        np.array(a, np.float32) for a in np.broadcast_arrays(angle, magnitude, x, y)
    )
    return Vectors(
        np.arange(len(x)), x, y, angle, magnitude, np.column_stack([x, y]) * 0.9, magnitude / 4
    )


def model(*pieces, settings=ONE_BLOCK, size=(100, 100)):
    builder = ModelBuilder(size, settings)
    for piece in pieces:
        builder.feed(piece)
    return models_by_grid(builder.arrays())


def random_vectors(count=3000, zoom=1):
    random = np.random.default_rng(0)
    x, y = zoom * (random.uniform(0, 99, (2, count)) + 0.5) - 0.5
    return vectors(random.uniform(-3, 3, count), zoom * random.gamma(3, size=count), x, y)


def naive_mixture(samples, first_variance, circular):
    wrap = (lambda a: (a + np.pi) % (2 * np.pi) - np.pi) if circular else (lambda a: a)
    parts = []
    for seen, x in enumerate(samples, 1):
        match = next((p for p in parts if wrap(x - p["mean"]) ** 2 <= 2.5**2 * p["variance"]), None)
        if match is None:
            parts[3:] = []
            parts.append({"mean": x, "variance": first_variance, "n": 1})
            for part in parts:
                part["weight"] = part["n"] / sum(p["n"] for p in parts)
        else:
            for part in parts:
                part["weight"] += max(1 / 400, 1 / seen) * ((part is match) - part["weight"])
            match["n"] += 1
            rate, gap = max(1 / 400, 1 / match["n"]), wrap(x - match["mean"])
            match["mean"] = wrap(match["mean"] + rate * gap)
            match["variance"] = max(
                (1 - rate) * (match["variance"] + rate * gap**2), first_variance / 10
            )
        parts.sort(key=lambda p: -p["weight"] / p["variance"])
    return [(p["weight"], p["mean"], p["variance"]) for p in parts]


def test_the_kernel_equals_its_naive_twin():
    some = random_vectors(900)
    found = model(some)["fixed"]
    np.testing.assert_allclose(
        found.direction[0, 0], naive_mixture(some.angle.tolist(), 0.1, True), atol=1e-5
    )
    np.testing.assert_allclose(
        found.magnitude[0, 0], naive_mixture(some.magnitude.tolist(), 0.25, False), atol=1e-5
    )


@pytest.mark.parametrize("grid", ["fixed", "centred"])
def test_each_block_models_the_vectors_that_fall_in_it(grid):
    some = random_vectors(900)
    some.centre[:] = 30, 50  # so that some vectors lie beyond the centred grid
    found = model(some, settings=Model(frame=(), block=40), size=(120, 80))[grid]
    x, y, steps = some.x + 0.5, some.y + 0.5, some.magnitude * np.exp(1j * some.angle)
    if grid == "centred":
        x, y, steps = some.x - 30 + 60, some.y - 50 + 40, steps - some.drift
    rows, columns = (y // 40).clip(0, 1), (x // 40).clip(0, 2)
    for row, column in np.ndindex(2, 3):
        own = steps[(rows == row) & (columns == column)]
        assert found.count[row, column] == len(own) > 0
        for mixtures, expected in (
            (found.direction, naive_mixture(np.angle(own).tolist(), 0.1, True)),
            (found.magnitude, naive_mixture(np.abs(own).tolist(), 0.25, False)),
        ):
            np.testing.assert_allclose(mixtures[row, column, : len(expected)], expected, atol=1e-4)


def test_angles_either_side_of_pi_form_one_cluster():
    angles = np.tile([np.pi - 0.1, 0.1 - np.pi], 100)
    weight, mean, variance = model(vectors(angles, 1))["fixed"].direction[0, 0, 0]
    assert (weight, abs(mean), variance) == pytest.approx((1, np.pi, 0.01), abs=0.005)


def test_known_mixtures_are_recovered():
    random = np.random.default_rng(1)
    second = random.random(4000) < 0.3
    found = model(
        vectors(
            random.normal(np.where(second, -2, 1), 0.2), random.normal(np.where(second, 8, 2), 0.3)
        )
    )
    for mixture, means in ((found["fixed"].direction, (1, -2)), (found["fixed"].magnitude, (2, 8))):
        weights, centres, _ = mixture[0, 0].T
        assert weights.sum() == pytest.approx(1)
        np.testing.assert_allclose(
            [weights[np.abs(centres - m) < 1.2].sum() for m in means], [0.7, 0.3], atol=0.06
        )
        assert centres[weights.argmax()] == pytest.approx(means[0], abs=0.1)


def test_feeding_in_pieces_equals_feeding_whole():
    whole = random_vectors()
    pieces = [whole[part] for part in np.s_[:7, 7:7, 7:1500, 1500:]]
    for view, expected in model(whole, settings=Model()).items():
        np.testing.assert_equal(vars(model(*pieces, settings=Model())[view]), vars(expected))


def test_clips_of_different_sizes_give_the_same_model():
    small = model(random_vectors(), settings=Model())["fixed"]
    large = model(random_vectors(zoom=2), settings=Model(), size=(200, 200))["fixed"]
    np.testing.assert_array_equal(small.count, large.count)
    np.testing.assert_allclose(small.magnitude, large.magnitude, atol=1e-4)
    halved = small.on_grid(6, 8)
    np.testing.assert_allclose(halved.magnitude, small.magnitude[1::2, 1::2] * [1, 0.5, 0.25])


def test_the_mirrored_model_is_the_model_of_the_mirrored_clip():
    v, settings = random_vectors(), Model(centred=False)
    turned = vectors(np.arctan2(np.sin(v.angle), -np.cos(v.angle)), v.magnitude, 99 - v.x, v.y)
    expected = model(turned, settings=settings)["fixed"]
    found = model(v, settings=settings)["fixed"].mirrored()
    np.testing.assert_array_equal(found.count, expected.count)
    np.testing.assert_allclose(found.magnitude, expected.magnitude, atol=1e-4)
    used = found.direction[..., 0] > 0
    np.testing.assert_allclose(found.direction[used], expected.direction[used], atol=1e-4)
