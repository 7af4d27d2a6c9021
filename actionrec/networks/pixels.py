"""What a model's own image processor does to pictures, found by showing it some."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from actionrec.arrays import Array


def preprocessing(folder: Path) -> tuple[Callable[[Any], Any], tuple[int, int]]:
    """Give a function from (n, height, width, 3) uint8 tensors to a model's inputs, and its size.

    Whatever the processor does to colours is linear, so black and the three primaries show it all.
    """
    import torch
    from transformers import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    colours = np.vstack([np.zeros(3), 255 * np.eye(3)]).astype(np.uint8)
    plain = [np.tile(colour, (256, 256, 1)) for colour in colours]
    processed = processor(plain, return_tensors="pt")["pixel_values"].float()
    height, width = processed.shape[-2:]
    black, *primaries = processed.reshape(4, 3, height, width)[:, :, height // 2, width // 2]
    matrix = (torch.stack(primaries) - black) / 255

    def prepare(images: Any) -> Any:
        # As a sum of products, since a matrix product would be quantised with the network's own.
        values = (images[..., None].float() * matrix.to(images.device)).sum(dim=-2)
        return (values + black.to(images.device)).permute(0, 3, 1, 2)

    return prepare, (width, height)


def sample_pictures(count: int, size: tuple[int, int]) -> Array:
    """Draw (count, height, width, 3) pictures of coloured blobs, on which to compare networks."""
    coarse = np.random.default_rng(0).integers(256, size=(count, 6, 6, 3), dtype=np.uint8)
    return np.array([cv2.resize(each, size, interpolation=cv2.INTER_CUBIC) for each in coarse])
