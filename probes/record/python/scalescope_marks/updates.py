"""Marks the updates of PyTorch's optimizers, which end the steps, also when a CUDA graph replays them."""

from __future__ import annotations

import sys
from time import monotonic_ns

from . import recorder
from .recorder import add_range, wrap
from .steps import steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .import_hook import Patch

    Arguments = tuple[tuple[Any, ...], dict[str, Any]]

# When each update began, by the optimizer's id: one may run others, as ZeroRedundancyOptimizer does.
_updating: dict[int, int] = {}


class _Graphs:
    """Which optimizers each CUDA graph runs. Both are known by their ids."""

    def __init__(self) -> None:
        self._optimizers: dict[int, dict[int, None]] = {}
        self._latest: int | None = None
        self._any_update = False

    def begin_capture(self, original: Callable[..., Any], graph: Any, /, *args: Any, **keywords: Any) -> Any:
        self._latest = id(graph)
        self._optimizers.pop(id(graph), None)
        return original(graph, *args, **keywords)

    def captures(self, optimizer: object) -> bool:
        """Whether its update has gone into a graph, and so has not run."""
        if self._latest is None or not sys.modules["torch"].cuda.is_current_stream_capturing():
            return False
        self._optimizers.setdefault(self._latest, {})[id(optimizer)] = None
        if not self._any_update:
            steps.warm_up_again()
        self._any_update = True
        return True

    def replay(self, original: Callable[..., Any], graph: Any, /, *args: Any, **keywords: Any) -> Any:
        result = original(graph, *args, **keywords)
        for optimizer in self._optimizers.get(id(graph), ()):
            steps.end_update(optimizer, "pytorch")
        return result


_graphs = _Graphs()


class _Closure:
    """It runs forward and backward from inside `step`, as with Lightning. They are no part of the update."""

    def __init__(self, closure: Callable[..., Any], optimizer: object) -> None:
        self.__wrapped__ = closure
        self._optimizer = optimizer

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if recorder.is_compiling():
            return self.__wrapped__(*arguments, **keywords)
        _end_range(self._optimizer)
        try:
            return self.__wrapped__(*arguments, **keywords)
        finally:
            _updating[id(self._optimizer)] = monotonic_ns()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)


def _end_range(optimizer: object) -> bool:
    start_ns = _updating.pop(id(optimizer), None)
    if start_ns is not None:
        add_range(f"Optimizer.step#{type(optimizer).__name__}.step", start_ns)
    return start_ns is not None


def _before_update(
    optimizer: object, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Arguments | None:
    if recorder.is_compiling():
        return None
    steps.begin()
    _updating[id(optimizer)] = monotonic_ns()
    if callable(keywords.get("closure")):
        return arguments, {**keywords, "closure": _Closure(keywords["closure"], optimizer)}
    if len(arguments) == 2 and _takes_closure(optimizer) and callable(arguments[1]):
        return (arguments[0], _Closure(arguments[1], optimizer)), keywords
    return None


def _takes_closure(optimizer: Any) -> bool:
    """Some optimizers take something else in that place, such as the model."""
    import inspect

    code = getattr(inspect.unwrap(type(optimizer).step), "__code__", None)
    return code is not None and code.co_varnames[1:2] == ("closure",)


def _after_update(optimizer: object, _arguments: object, _keywords: object) -> None:
    if not recorder.is_compiling() and _end_range(optimizer) and not _graphs.captures(optimizer):
        steps.end_update(id(optimizer), "pytorch")


def _patch_optimizer(module: Any) -> None:
    module.register_optimizer_step_pre_hook(_before_update)
    module.register_optimizer_step_post_hook(_after_update)


def _patch_graphs(module: Any) -> None:
    wrap(module.CUDAGraph, "capture_begin", _graphs.begin_capture)
    wrap(module.CUDAGraph, "replay", _graphs.replay)


PATCHES: dict[str, Patch] = {"torch.optim.optimizer": _patch_optimizer, "torch.cuda.graphs": _patch_graphs}
