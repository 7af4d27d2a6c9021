"""embed-frames: a few frames of each clip through a pretrained image model (an extra)."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from actionrec.arrays import Array
from actionrec.datasets.clips import Clip, Dataset
from actionrec.errors import ActionrecError
from actionrec.settings.schema import Settings
from actionrec.stages.runner import Outcome, clip_jobs, own_share, run_jobs
from actionrec.stages.sources import index_videos
from actionrec.stages.workers import Work
from actionrec.store import kinds
from actionrec.store.artifact import Writer, fingerprint
from actionrec.store.index import made_by
from actionrec.video.frames import read_frames


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "transformers"))):
        raise ActionrecError(
            "appearance needs PyTorch and transformers. "
            "In actionrec's checkout: pip install '.[appearance]'"
        )


def embed_frames(dataset: Dataset, out: Path, settings: Settings, work: Work) -> Outcome:
    require_extra()
    folder = Path(settings.appearance.model)
    weights = [(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(folder.glob("*"))]
    model = str(folder.absolute()) if weights else settings.appearance.model
    recipe = fingerprint(kinds.APPEARANCE, made_by(kinds.APPEARANCE, settings), weights)
    index = index_videos(
        dataset, out, kinds.APPEARANCE, settings, lambda c: fingerprint(recipe, c.content)
    )
    jobs = clip_jobs(
        index,
        own_share(index.clips, work),
        lambda n: partial(_embed, index.clips[n], model, settings),
    )
    if not work.jobs:  # each worker holds a copy of the model, on the GPU if there is one
        work = replace(work, jobs=min(work.cores, 4))
    return Outcome(index, run_jobs("embed-frames", jobs, work))


def _embed(clip: Clip, model: str, settings: Settings, file: Writer) -> None:
    """The mean direction of frames from the middles of equal parts of the clip."""
    read = partial(read_frames, Path(clip.source), settings.video, clip.span, colour=True)
    count, wanted = sum(1 for _ in read()), settings.appearance.frames
    chosen = {(2 * part + 1) * count // (2 * wanted) for part in range(wanted)}
    embeddings = _embedder(model)([frame.image for n, frame in enumerate(read()) if n in chosen])
    mean = np.mean(embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True), axis=0)
    file.put({"appearance": (mean / np.linalg.norm(mean))[None].astype(np.float32)})


@cache
def _embedder(name: str) -> Callable[[list[Array]], Array]:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
        network = (
            transformers.AutoModel.from_pretrained(name, trust_remote_code=False).to(device).eval()
        )
    except (OSError, ValueError, ImportError) as error:
        raise ActionrecError(f"appearance.model '{name}' cannot be loaded: {error}") from error
    network = getattr(network, "vision_model", network)

    def embed(images: list[Array]) -> Array:
        batch = processor(images, return_tensors="pt", input_data_format="channels_last")
        with torch.inference_mode():
            output = network(batch["pixel_values"].to(device, network.dtype))
        states = output.last_hidden_state
        # A convolutional model's mean over the picture, or a transformer's class token.
        pooled = states.mean(dim=(2, 3)) if states.ndim == 4 else states[:, 0]
        return np.asarray(pooled.float().cpu())

    return embed
