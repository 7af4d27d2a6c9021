"""Frames and phrases as vectors, pooled as each model's own code pools them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from actionrec.arrays import Array, unit
from actionrec.errors import UsageError
from actionrec.networks.hub import pin, require_extra
from actionrec.networks.pixels import preprocessing, sample_pictures
from actionrec.networks.runtime import Part, Run, runner
from actionrec.settings.schema import Appearance

# A phrase's vector is the mean over these wordings, which steadies it (Radford et al., 2021).
# The bare phrase is there twice, so that it has half the weight.
_WORDINGS = ("{}", "{}", "a video of a person doing {}", "a person {}")

type _Pooling = Callable[[Any], Any]  # from (frames, 3, height, width) to (frames, length)


@dataclass(frozen=True)
class FrameEmbedder:
    """A network that is ready to embed a fixed number of frames at a time."""

    run: Run  # from (frames, height, width, 3) uint8 to (frames, length)
    frames: int
    length: int
    size: Sequence[int]  # width and height
    in_motion: bool  # whether it compares its frames pixel by pixel, so that the view must hold
    has_words: bool


@cache
def frame_embedder(settings: Appearance) -> FrameEmbedder:
    """Make the appearance model ready, fetching and converting it if that is not yet done."""
    require_extra("appearance")
    source, build = pin(settings.model, settings.revision), partial(_vision, settings.frames)
    use = "frames", settings.frames
    ready = runner(source, use, build, quantise=settings.quantise, gpu=settings.gpu)
    return FrameEmbedder(ready.run, **ready.facts)


def embed_phrases(settings: Appearance, phrases: Sequence[str]) -> Array:
    """Embed phrases as (phrases, length) unit vectors, in the same space as the frames'."""
    run, tokenizer = _phrase_embedder(settings)
    vectors = []
    for phrase in phrases:
        tokens = tokenizer.encode_batch([wording.format(phrase.lower()) for wording in _WORDINGS])
        vectors.append(unit(run(np.array([each.ids for each in tokens]))).sum(axis=0))
    return unit(np.array(vectors))


@cache
def _phrase_embedder(settings: Appearance) -> tuple[Run, Any]:
    if not frame_embedder(settings).has_words:
        raise UsageError(
            f"{settings.model} knows no words. Use a model that does, such as {Appearance().model}"
        )
    from tokenizers import Tokenizer

    source = pin(settings.model, settings.revision)
    ready = runner(source, ("phrases", len(_WORDINGS)), _text, quantise=False, gpu=False)
    return ready.run, Tokenizer.from_str(ready.facts["tokenizer"])


def load_model(auto_class: str, folder: Path) -> tuple[Any, list[str]]:
    """Load by one of transformers' Auto classes. Also give the weights that the folder lacked."""
    import torch
    import transformers

    model, report = getattr(transformers, auto_class).from_pretrained(
        folder,
        trust_remote_code=False,
        use_safetensors=True,
        dtype=torch.float32,
        output_loading_info=True,
    )
    return model.eval().requires_grad_(False), sorted(report["missing_keys"])


def _vision(frames: int, folder: Path) -> Part:
    """Load the part of a model that embeds frames, with the pooling that suits its family."""
    import torch

    prepare, size = preprocessing(folder)
    model, missing = load_model("AutoModel", folder)
    has_words = hasattr(model, "get_text_features")
    in_motion = hasattr(model.config, "num_frames") and not has_words
    frames = model.config.num_frames if in_motion else frames
    example = sample_pictures(frames, size)
    pixels = prepare(torch.from_numpy(example))
    if not missing and model.config.model_type == "xclip":
        pool = _xclip_pooling(model, frames)
    elif not missing and hasattr(model, "get_image_features") and has_words:
        pool = partial(_pooled, model.get_image_features)
    elif not (missing or in_motion) and model(pixels).get("pooler_output") is not None:
        pool = partial(_pooled, model)
    else:
        model, pool = _classifiers_pooling(folder, in_motion)
    *rows, length = pool(pixels).shape
    if rows != [frames]:
        raise ValueError("it does not pool a picture into one vector")
    facts = {
        "frames": frames,
        "length": length,
        "size": size,
        "in_motion": in_motion,
        "has_words": has_words,
    }
    return Part(model, lambda images: pool(prepare(images)), example, facts)


def _pooled(forward: Callable[[Any], Any], values: Any) -> Any:
    return forward(values).pooler_output.flatten(1)


def _xclip_pooling(model: Any, frames: int) -> _Pooling:
    """Pool each frame to its projected class token, after the frames have exchanged messages.

    These are what X-CLIP gives its last, temporal layer. That layer is left out: it classifies no
    better, and without it the frames of a window can be averaged.
    """
    for layer in model.vision_model.encoder.layers:
        layer.num_frames = frames
    return lambda pixels: model.visual_projection(_pooled(model.vision_model, pixels))


def _classifiers_pooling(folder: Path, in_motion: bool) -> tuple[Any, _Pooling]:
    """For a model with no pooled output of its own, take what its classifier would be given."""
    import torch

    kind = "Video" if in_motion else "Image"
    try:
        model, missing = load_model(f"AutoModelFor{kind}Classification", folder)
    except ValueError:
        raise ValueError("its own code has no way to pool a picture into one vector") from None
    if untrained := [name for name in missing if not name.startswith(("classifier", "fc_norm"))]:
        raise ValueError(f"it lacks the weights {untrained[0]}, which pooling needs")
    if not hasattr(model, "classifier"):
        raise ValueError("its own code has no way to pool a picture into one vector")
    model.classifier = torch.nn.Identity()
    if in_motion:
        return model, lambda pixels: model(pixels[None]).logits.expand(len(pixels), -1)
    return model, lambda pixels: model(pixels).logits.flatten(1)


def _text(folder: Path) -> Part:
    """Load the part of a model that embeds phrases, and note its tokenizer."""
    from tokenizers import Tokenizer

    if not (folder / "tokenizer.json").exists():
        raise ValueError("it has no tokenizer.json, so its words cannot be used")
    model, _ = load_model("AutoModel", folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    text = model.config.text_config
    tokenizer.enable_truncation(text.max_position_embeddings)
    tokenizer.enable_padding(length=text.max_position_embeddings, pad_id=text.pad_token_id)
    example = np.array([each.ids for each in tokenizer.encode_batch(list(_WORDINGS))])
    forward = partial(_pooled, model.get_text_features)
    return Part(model, forward, example, {"tokenizer": tokenizer.to_str()})
