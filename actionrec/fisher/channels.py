"""The descriptors that can be encoded: what each is read from, and its mirror image."""

import numpy as np

from actionrec.arrays import Array
from actionrec.fisher.codebook import Mirror
from actionrec.motion import histograms
from actionrec.motion.kinematics import mirror_signs
from actionrec.motion.trajectories import shape_descriptor
from actionrec.settings.schema import Dense


def stored_as(channel: str) -> str:
    """Give the column of `Tracks` that a channel is read from."""
    return "steps" if channel == "shape" else channel


def descriptors(channel: str, stored: Array) -> Array:
    """Give a channel's (tracks, length) float32 descriptors, from the column `stored_as` names."""
    if channel in histograms.NAMES:
        return histograms.dequantise(stored)
    return shape_descriptor(stored) if channel == "shape" else stored.astype(np.float32)


def length(channel: str, dense: Dense) -> int:
    """Count the values in a channel's descriptor."""
    return len(mirror(channel, dense).order)


def mirror(channel: str, dense: Dense) -> Mirror:
    """Give what exchanging left and right does to a channel's descriptor."""
    if channel in histograms.NAMES:
        order = histograms.mirror_order(channel, dense)
        return Mirror(order, np.ones(len(order)))
    steps = dense.track_length
    signs = np.tile([-1, 1], steps) if channel == "shape" else mirror_signs(steps)
    return Mirror(np.arange(len(signs)), signs)
