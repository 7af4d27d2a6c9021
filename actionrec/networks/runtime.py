"""Running a network quickly: converted once for ONNX Runtime on a CPU, or by PyTorch on a GPU.

The converted network is kept in the hub's cache. After that PyTorch, which takes seconds to
import, is not needed.
"""

import json
import logging
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from actionrec.arrays import Array
from actionrec.errors import ActionrecError
from actionrec.networks.hub import Pretrained
from actionrec.store.artifact import fingerprint
from actionrec.store.atomic import publishing

log = logging.getLogger(__name__)

type Run = Callable[[Array], Array]

_VERSION = 1  # of the conversion; raising it has every network converted again
_LEAST_COSINE = 0.97  # between a converted network's outputs and the original's


@dataclass(frozen=True)
class Part:
    """One use of a model, such as its vision tower, from one array to one array."""

    model: Any  # the PyTorch module that holds the weights
    forward: Callable[[Any], Any]  # takes and gives a tensor
    example: Array  # of the one shape that it will be given
    facts: dict[str, Any]  # what its user needs to know, as JSON can hold it


@dataclass(frozen=True)
class Runner:
    """A part of a model that is ready to run, with the facts that were noted when it was built."""

    run: Run
    facts: dict[str, Any]


def runner(
    source: Pretrained, use: object, build: Callable[[Path], Part], *, quantise: bool, gpu: bool
) -> Runner:
    """Make ready the part that `build` takes from a model's folder. `use` tells parts apart."""
    if gpu and _has_gpu():
        return _in_pytorch(_built(source, build), "cuda")
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    folder = cached_assets_path("actionrec", "networks", source.revision)
    stem = folder / fingerprint(_VERSION, use, quantise)
    network, facts = stem.with_suffix(".onnx"), stem.with_suffix(".json")
    if not facts.exists():
        with FileLock(stem.with_suffix(".lock")):  # so that only one of many workers converts it
            if not facts.exists():
                part = _built(source, build)
                log.info("Converting %s for this computer, once", source.name)
                _convert(part, network, quantise)
                with publishing(facts) as temporary:
                    temporary.write_text(json.dumps(part.facts))
    if not network.exists():  # it could not be converted
        return _in_pytorch(_built(source, build), "cpu")
    return Runner(_session(network), json.loads(facts.read_text()))


@cache
def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    import torch

    return bool(torch.cuda.is_available())


def _built(source: Pretrained, build: Callable[[Path], Part]) -> Part:
    folder = source.folder()
    try:
        with _quietly():
            return build(folder)
    except Exception as error:  # transformers has many ways to say that a model does not suit
        cause = str(error).strip().partition("\n")[0]
        raise ActionrecError(f"the model '{source.name}' cannot be used: {cause}") from error


@contextmanager
def _quietly() -> Iterator[None]:
    """Hold back the libraries' advice, which is meant for those who train networks."""
    import transformers

    transformers.logging.disable_progress_bar()
    level, handlers = logging.root.manager.disable, logging.root.handlers[:]
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(record=True):  # a warning that is set to fail still does
            yield
    finally:
        logging.disable(level)
        logging.root.handlers = handlers  # the quantiser adds one


def _in_pytorch(part: Part, device: str) -> Runner:
    import torch

    part.model.to(device)

    def run(values: Array) -> Array:
        with torch.no_grad():
            return np.asarray(part.forward(torch.from_numpy(values).to(device)).float().cpu())

    return Runner(run, part.facts)


def _session(network: Path) -> Run:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it would otherwise report to its makers
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # errors only
    session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
    return lambda values: session.run(None, {"values": values})[0]


def _convert(part: Part, network: Path, quantise: bool) -> None:
    """Keep the quickest form that still gives the original's outputs, if any does."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    expected = _in_pytorch(part, "cpu").run(part.example)
    with tempfile.TemporaryDirectory(dir=network.parent) as scratch:
        exact, quick = Path(scratch, "exact.onnx"), Path(scratch, "quick.onnx")
        try:
            with _quietly():
                _export(part, exact)
                if quantise:
                    _quantise(exact, quick)
                for path in [quick, exact] if quantise else [exact]:
                    if _cosine(_session(path)(part.example), expected) > _LEAST_COSINE:
                        path.replace(network)
                        return
        except OSError, MemoryError, Warning:  # none of these is the model's fault
            raise
        except Exception as error:  # the exporter supports most architectures, but not all
            log.debug("%s", error)
    log.warning("This model cannot be converted, so PyTorch runs it, more slowly")


def _export(part: Part, path: Path) -> None:
    import torch

    module = torch.nn.Module()
    module.model, module.forward = part.model, lambda values: part.forward(values)
    example = (torch.from_numpy(part.example),)
    options = {"input_names": ["values"], "external_data": False, "verbose": False}
    torch.onnx.export(module.eval(), example, path, dynamo=True, **options)


def _quantise(exact: Path, quick: Path) -> None:
    """Give matrix products 7-bit weights, which cannot overflow on processors without VNNI."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(exact)
    del model.graph.value_info[:]  # the quantiser changes shapes that these record
    quantize_dynamic(model, quick, ["MatMul"], per_channel=True, reduce_range=True)


def _cosine(first: Array, second: Array) -> float:
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second)))
