"""What a stage is, and the ways in which it can end."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable

if TYPE_CHECKING:
    from gpu_check.bench import Bench


class Failed(Exception):
    """The stage found a fault."""


class Missed(Exception):
    """Everything worked, but more slowly than its target."""


class Skipped(Exception):
    """The stage cannot be judged on this machine. That is never a pass."""


@dataclass(frozen=True)
class Stage:
    name: str
    share_s: float  # It also gets whatever the stages before it have left.
    check: Callable[[Bench], str]  # Returns what it showed, or raises one of the above.


def require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)
