"""The marks for Model.fit of Keras 3, on any back end."""

from __future__ import annotations

import sys

from .recorder import attribute_of, mark, timed, wrap
from .steps import steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

    from .import_hook import Patch

# Of the iterator that began an epoch last. While fit trains, that is the one over the training data.
_samples_per_call = 0


def _framework() -> str:
    """Advice is given in the terms of the back end."""
    config = sys.modules.get("keras.src.backend.config")
    backend = "keras" if config is None else str(config.backend())
    return "pytorch" if backend == "torch" else backend


def _end_batch(original: Callable[..., Any], callbacks: Any, /, *arguments: Any, **keywords: Any) -> Any:
    result = original(callbacks, *arguments, **keywords)
    steps.end_update(id(callbacks), _framework(), _samples_per_call)
    return result


def _start_epoch(original: Callable[[Any], Any], iterator: Any) -> Any:
    global _samples_per_call
    steps.begin()
    batch = attribute_of(iterator, "data_adapter", "batch_size")
    _samples_per_call = batch * getattr(iterator, "steps_per_execution", 1) if isinstance(batch, int) else 0
    return original(iterator)


def _patch_epoch_iterator(module: Any) -> None:
    wrap(module.EpochIterator, "__iter__", _start_epoch)
    mark(module.EpochIterator, "__next__", "next_batch")


def _timed_batches(batches: Iterable[Any]) -> Iterator[Any]:
    iterator, end = iter(batches), object()
    while (batch := timed("next_batch", next, iterator, end)) is not end:
        yield batch


def _patch_jax_trainer(module: Any) -> None:
    """With JAX the train function itself draws the batch."""
    wrap(
        module.JAXEpochIterator,
        "_get_iterator",
        lambda original, iterator: _timed_batches(original(iterator)),
    )


def _patch_tensorboard(module: Any) -> None:
    for method in ("on_train_batch_end", "on_epoch_end"):
        mark(module.TensorBoard, method, f"TensorBoard.{method}")


def _patch_saving(module: Any) -> None:
    for function in ("save_model", "save_weights"):
        mark(module, function, "checkpoint")


PATCHES: dict[str, Patch] = {
    "keras.src.callbacks.callback_list": lambda module: wrap(
        module.CallbackList, "on_train_batch_end", _end_batch
    ),
    "keras.src.trainers.epoch_iterator": _patch_epoch_iterator,
    "keras.src.backend.jax.trainer": _patch_jax_trainer,
    "keras.src.callbacks.tensorboard": _patch_tensorboard,
    "keras.src.saving.saving_api": _patch_saving,
}
