from __future__ import annotations

from collections.abc import Callable

_before: list[Callable[..., None]] = []
_after: list[Callable[..., None]] = []
register_optimizer_step_pre_hook = _before.append
register_optimizer_step_post_hook = _after.append


class SGD:
    def step(self) -> None:
        for hook in _before + _after:
            hook(self, (), {})
