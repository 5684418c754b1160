from __future__ import annotations

from collections.abc import Callable
from typing import Any

_before: list[Callable[..., Any]] = []
_after: list[Callable[..., None]] = []
register_optimizer_step_pre_hook = _before.append
register_optimizer_step_post_hook = _after.append


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    def hooked(*arguments: Any, **keywords: Any) -> Any:
        for hook in _before:
            arguments, keywords = hook(arguments[0], arguments, keywords) or (arguments, keywords)
        result = step(*arguments, **keywords)
        for hook in _after:
            hook(arguments[0], arguments, keywords)
        return result

    vars(hooked)["__wrapped__"] = step
    return hooked


class SGD:
    @_with_hooks
    def step(self, closure: Callable[[], object] | None = None) -> object:
        return None if closure is None else closure()
