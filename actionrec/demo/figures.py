"""Small clips of textured, jointed figures, drawn for the demo so that it needs no download."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from actionrec.arrays import Array

_WIDTH, _HEIGHT, RATE = 192, 144, 25
_MARGIN = 8  # pixels of scenery beyond the frame, for the camera to shake into
_FINE = 2  # figures are drawn this much larger and then reduced, which smooths their edges
_SHIRT, _TROUSERS, _SKIN = range(3)  # a figure's textures


@dataclass(frozen=True)
class Pose:
    """A figure's joint angles, in radians from hanging straight down and positive forwards.

    Each pair is the far limb's and then the near one's.
    """

    shoulders: tuple[float, float] = (-0.15, 0.15)
    elbows: tuple[float, float] = (0.1, 0.1)
    hips: tuple[float, float] = (-0.1, 0.1)
    knees: tuple[float, float] = (0.0, 0.0)
    lean: float = 0.0
    lift: float = 0.0  # off the ground, in body heights


def _stride(phase: float, reach: float, elbow: float, lean: float, bounce: float) -> Pose:
    swing, forwards = reach * np.sin(phase), np.cos(phase)
    knees = -2 * reach * max(forwards, 0), -2 * reach * max(-forwards, 0)
    return Pose(
        shoulders=(-swing, swing),
        elbows=(elbow, elbow),
        hips=(swing, -swing),
        knees=knees,
        lean=lean,
        lift=bounce * abs(forwards),
    )


def _wave(phase: float) -> Pose:
    return Pose(
        shoulders=(-0.15, 2.2 + 0.3 * np.sin(phase)), elbows=(0.1, 0.6 + 0.7 * np.sin(phase))
    )


def _jump(phase: float) -> Pose:
    air, crouch = max(np.sin(phase), 0), 0.8 * max(-np.sin(phase), 0)
    return Pose(
        shoulders=(air, air),
        elbows=(0.3, 0.3),
        hips=(crouch, crouch + 0.1),
        knees=(-2 * crouch, -2 * crouch),
        lean=crouch / 2,
        lift=0.25 * air,
    )


def _box(phase: float) -> Pose:
    far, near = max(np.sin(phase), 0), max(-np.sin(phase), 0)
    return Pose(
        shoulders=(0.3 + 1.3 * far, 0.3 + 1.3 * near),
        elbows=(2 - 2 * far, 2 - 2 * near),
        hips=(-0.3, 0.3),
        lean=0.1,
    )


def _bend(phase: float) -> Pose:
    return Pose(lean=0.75 - 0.75 * np.cos(phase))


# The pose at a phase, cycles a second, and body heights travelled a second
ACTIONS: dict[str, tuple[Callable[[float], Pose], float, float]] = {
    "walk": (lambda phase: _stride(phase, reach=0.4, elbow=0.3, lean=0.03, bounce=0), 1.0, 0.45),
    "run": (lambda phase: _stride(phase, reach=0.75, elbow=1.5, lean=0.25, bounce=0.06), 1.6, 0.9),
    "wave": (_wave, 1.3, 0),
    "jump": (_jump, 1.0, 0),
    "box": (_box, 1.2, 0),
    "bend": (_bend, 0.6, 0),
}


def perform(action: str, seed: int, frames: int = 40) -> Iterator[Array]:
    """Yield an action's (height, width, 3) uint8 RGB frames.

    The seed sets the figure's size, speed, place and clothes, the scene and the camera's shake.
    """
    random = np.random.default_rng(seed)
    pose, cycles, travel = ACTIONS[action]
    height, pace = random.uniform(0.52, 0.7) * _HEIGHT, random.uniform(0.85, 1.15)
    facing, phase = random.choice([-1, 1]), random.uniform(0, 2 * np.pi)
    middle = random.uniform(0.42, 0.58) * _WIDTH + _MARGIN
    ground = random.uniform(0.88, 0.96) * _HEIGHT + _MARGIN
    scene = _texture(
        random, _HEIGHT + 2 * _MARGIN, _WIDTH + 2 * _MARGIN, random.uniform(130, 190, 3), 14, 5
    )
    scene[int(ground) - 14 :] = scene[int(ground) - 14 :] * 0.8
    clothes = [_texture(random, 48, 16, random.uniform(20, 130, 3), 35, 3) for _ in range(2)]
    skin = _texture(random, 48, 16, np.array([225, 170, 130]) * random.uniform(0.5, 1), 15, 4)
    tremor, offsets = random.uniform(0, 1.2), random.uniform(0, 2 * np.pi, 2)
    scene = cv2.resize(scene, None, fx=_FINE, fy=_FINE, interpolation=cv2.INTER_CUBIC)
    for frame in range(frames):
        time = pace * frame / RATE
        x = middle + facing * travel * height * pace * (frame - frames / 2) / RATE
        canvas = scene.copy()
        for start, end, girth, cloth in limbs(pose(phase + 2 * np.pi * cycles * time)):
            ends = (np.array([start, end]) * [facing, 1] * height + [x, ground]) * _FINE
            draw_limb(canvas, ends, girth * height * _FINE, [*clothes, skin][cloth])
        shake = _MARGIN + tremor * np.sin(np.array([3.1, 4.3]) * time + offsets)
        small = cv2.resize(canvas, None, fx=1 / _FINE, fy=1 / _FINE, interpolation=cv2.INTER_AREA)
        yield cv2.getRectSubPix(
            small, (_WIDTH, _HEIGHT), (shake + np.array([_WIDTH, _HEIGHT]) / 2).tolist()
        )


def _texture(
    random: np.random.Generator, rows: int, columns: int, colour: Array, contrast: float, grain: int
) -> Array:
    noise = random.normal(0, contrast, (rows // grain, columns // grain))
    shade = cv2.resize(noise, (columns, rows), interpolation=cv2.INTER_CUBIC)
    return np.clip(colour + shade[..., None], 0, 255).astype(np.uint8)


def limbs(pose: Pose) -> list[tuple[Array, Array, float, int]]:
    """List a pose's limbs from back to front, each as its two ends, its girth and its texture.

    Lengths are in body heights. An end is (x, y) from the ground below the pelvis, with y down.
    """

    def along(angle: float, length: float) -> Array:
        return length * np.array([np.sin(angle), np.cos(angle)])

    legs = [
        (along(hip, 0.24), along(hip + knee, 0.24))
        for hip, knee in zip(pose.hips, pose.knees, strict=True)
    ]
    pelvis = np.array([0, -pose.lift - max((thigh + shin)[1] for thigh, shin in legs)])
    up = along(np.pi - pose.lean, 1)
    neck, sides = pelvis + 0.33 * up, []
    for (thigh, shin), shoulder, elbow in zip(legs, pose.shoulders, pose.elbows, strict=True):
        knee, joint = pelvis + thigh, neck + along(shoulder, 0.18)
        hand = joint + along(shoulder + elbow, 0.18)
        sides.append(
            [
                (pelvis, knee, 0.1, _TROUSERS),
                (knee, knee + shin, 0.08, _TROUSERS),
                (neck, joint, 0.075, _SHIRT),
                (joint, hand, 0.06, _SKIN),
            ]
        )
    return [
        *sides[0],
        (pelvis, neck, 0.16, _SHIRT),
        (neck + 0.13 * up, neck + 0.16 * up, 0.12, _SKIN),
        *sides[1],
    ]


def draw_limb(canvas: Array, ends: Array, girth: float, texture: Array) -> None:
    """Draw a rounded bar whose texture moves with it. The (2, 2) ends and girth are in pixels."""
    (start, end), (rows, columns, _) = ends, texture.shape
    axis = (end - start) / np.linalg.norm(end - start)
    across, along = np.array([-axis[1], axis[0]]) * girth, end - start + axis * girth
    placing = np.column_stack([across / columns, along / rows, start - (across + axis * girth) / 2])
    mask = np.zeros(canvas.shape[:2], np.uint8)
    first, second = np.rint(ends * 16).astype(int).tolist()
    cv2.line(mask, first, second, 1, round(girth), shift=4)
    x, y, width, height = cv2.boundingRect(mask)
    if width:
        placing[:, 2] -= x, y
        cloth = cv2.warpAffine(texture, placing, (width, height), borderMode=cv2.BORDER_REFLECT)
        part = np.s_[y : y + height, x : x + width]
        np.copyto(canvas[part], cloth, where=mask[part][..., None] > 0)
