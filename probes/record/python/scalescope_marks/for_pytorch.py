"""The marks for PyTorch 2, and for the loggers that are used with it."""

from __future__ import annotations

from time import monotonic_ns

from . import recorder
from .recorder import add_range, attribute_of, library, mark, timed, wrap
from .steps import steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .import_hook import Patch


def _patch_torch(torch: Any) -> None:
    recorder.is_compiling = attribute_of(torch, "compiler", "is_compiling") or recorder.is_compiling


# When each update began, by the optimizer's id: one may run others, as ZeroRedundancyOptimizer does.
_updating: dict[int, int] = {}


def _before_update(optimizer: object, _arguments: object, _keywords: object) -> None:
    if recorder.is_compiling():
        return
    steps.begin()
    _updating[id(optimizer)] = monotonic_ns()


def _after_update(optimizer: object, _arguments: object, _keywords: object) -> None:
    if recorder.is_compiling():
        return
    start_ns = _updating.pop(id(optimizer), None)
    if start_ns is not None:
        add_range(f"Optimizer.step#{type(optimizer).__name__}.step", start_ns)
        steps.end_update(optimizer, "pytorch")


def _patch_optimizer(module: Any) -> None:
    module.register_optimizer_step_pre_hook(_before_update)
    module.register_optimizer_step_post_hook(_after_update)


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
    batch = timed("DataLoader.__next__", original, iterator)
    stated = attribute_of(iterator, "_index_sampler", "batch_size")
    steps.add_samples(stated if isinstance(stated, int) else _samples_in(batch))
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


def _prepare_profiler(original: Callable[..., Any], profile: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if getattr(profile, "use_device", None) == "cuda" or getattr(profile, "use_cuda", False):
        library.call("scalescope_yield_to", b"torch.profiler")
    return original(profile, *arguments, **keywords)


PATCHES: dict[str, Patch] = {
    "torch": _patch_torch,
    "torch.optim.optimizer": _patch_optimizer,
    "torch.utils.data.dataloader": _patch_loader,
    "torch.autograd.profiler": lambda module: wrap(module.profile, "_prepare_trace", _prepare_profiler),
    "torch.serialization": lambda module: mark(module, "save", "torch.save"),
    "torch.distributed.checkpoint.state_dict_saver": lambda module: mark(module, "save", "checkpoint"),
    "safetensors.torch": lambda module: mark(module, "save_file", "checkpoint"),
    "torch.utils.tensorboard.writer": _patch_summary_writer,
    "tensorboardX.writer": _patch_summary_writer,
    "wandb.sdk.wandb_run": lambda module: mark(module.Run, "log", "wandb.log"),
}
