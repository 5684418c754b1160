"""Tells where steps end, and how many samples they hold."""

from __future__ import annotations

import os
import sys
from time import monotonic_ns

from .recorder import library

# The first step loads kernels and tunes them, and in the second DistributedDataParallel rebuilds its buckets.
WARM_UP_STEPS = 2


class Steps:
    """A step runs from the end of one update to the end of the next, so it holds the wait for its batch."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._start_ns: int | None = None
        self._count = 0
        self._leader: int | None = None
        self._others: set[int] = set()
        self._samples = 0
        self._steps_by_samples: dict[int, int] = {}
        self._usual_samples = 0

    def begin(self) -> None:
        """Training has begun, if it had not."""
        if self._start_ns is None:
            self._start_ns = monotonic_ns()

    def warm_up_again(self) -> None:
        """The steps so far only prepared those that follow, as before a graph is captured."""
        self._count = 0
        self._steps_by_samples.clear()

    def note_batch(self, loader: int, framework: str, samples: int, asked_ns: int) -> None:
        """If no update is ever seen, the batches of training are all that tells the steps."""
        if self._count == 0:
            library.call("scalescope_describe", framework.encode(), *_rank_and_world_size(), 0)
        library.call("scalescope_batch", loader, samples, asked_ns)

    def add_samples(self, samples: int) -> None:
        self._samples += samples

    def end_update(self, updater: int, framework: str, samples: int = 0) -> None:
        """`updater` is an id. Without `samples`, the step holds those that were added since the last one."""
        if not self._leads(updater):
            return
        end_ns = monotonic_ns()
        self._count_samples(samples or self._samples)
        library.call("scalescope_describe", framework.encode(), *_rank_and_world_size(), self._usual_samples)
        library.call("scalescope_step", self._count < WARM_UP_STEPS, self._start_ns or end_ns, end_ns)
        self._start_ns = end_ns
        self._count += 1
        self._samples = 0

    def _leads(self, updater: int) -> bool:
        """Of several optimizers, one ends the steps, until another updates twice without it."""
        if self._leader not in (None, updater) and updater not in self._others:
            self._others.add(updater)
            return False
        self._leader = updater
        self._others.clear()
        return True

    def _count_samples(self, samples: int) -> None:
        """The commonest number is the batch: some steps also hold an evaluation."""
        counts = self._steps_by_samples
        counts[samples] = counts.get(samples, 0) + 1
        if counts[samples] >= counts.get(self._usual_samples, 0):
            self._usual_samples = samples


def _rank_and_world_size() -> tuple[int, int]:
    """A process that a script spawns by itself has its rank in no variable."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return 0, 0
    return distributed.get_rank(), distributed.get_world_size()


steps = Steps()
os.register_at_fork(after_in_child=steps.reset)
