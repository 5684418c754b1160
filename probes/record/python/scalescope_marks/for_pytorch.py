"""The marks for PyTorch 2's loaders and checkpoints, and for the loggers that are used with it."""

from __future__ import annotations

import os
import sys
from _thread import get_native_id
from time import monotonic_ns

from . import recorder
from .recorder import attribute_of, mark, timed, wrap
from .steps import steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .import_hook import Patch


def _patch_torch(torch: Any) -> None:
    recorder.is_compiling = attribute_of(torch, "compiler", "is_compiling") or recorder.is_compiling


def _samples_in(batch: object, depth: int = 0) -> int:
    """The length of its first tensor."""
    shape = attribute_of(batch, "shape")
    if isinstance(shape, tuple):
        return shape[0] if shape and isinstance(shape[0], int) else 0
    if depth == 3 or not isinstance(batch, (dict, list, tuple)):
        return 0
    parts = batch.values() if isinstance(batch, dict) else batch
    return next(filter(None, (_samples_in(part, depth + 1) for part in parts)), 0)


def _next_batch(original: Callable[[Any], Any], iterator: Any) -> Any:
    steps.begin()
    asked_ns = monotonic_ns()
    batch = timed("DataLoader.__next__", original, iterator)
    stated = attribute_of(iterator, "_index_sampler", "batch_size")
    samples = stated if isinstance(stated, int) else _samples_in(batch)
    steps.add_samples(samples)
    # An evaluation runs with no gradients, and a thread that fetches ahead does not keep the steps' time.
    if sys.modules["torch"].is_grad_enabled() and get_native_id() == os.getpid():
        steps.note_batch(id(attribute_of(iterator, "_dataset")), "pytorch", samples, asked_ns)
    return batch


def _start_epoch(original: Callable[[Any], Any], loader: Any) -> Any:
    steps.begin()
    return timed("DataLoader.__iter__", original, loader)


def _patch_loader(module: Any) -> None:
    wrap(module.DataLoader, "__iter__", _start_epoch)
    wrap(module._BaseDataLoaderIter, "__next__", _next_batch)


def _patch_summary_writer(module: Any) -> None:
    for method in list(vars(module.SummaryWriter)):
        if method.startswith("add_") or method == "flush":
            mark(module.SummaryWriter, method, f"summary.{method}")


PATCHES: dict[str, Patch] = {
    "torch": _patch_torch,
    "torch.utils.data.dataloader": _patch_loader,
    "torch.serialization": lambda module: mark(module, "save", "torch.save"),
    "torch.distributed.checkpoint.state_dict_saver": lambda module: mark(module, "save", "checkpoint"),
    "safetensors.torch": lambda module: mark(module, "save_file", "checkpoint"),
    "torch.utils.tensorboard.writer": _patch_summary_writer,
    "tensorboardX.writer": _patch_summary_writer,
    "wandb.sdk.wandb_run": lambda module: mark(module.Run, "log", "wandb.log"),
}
