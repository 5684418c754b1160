from __future__ import annotations

from types import SimpleNamespace


class EpochIterator:
    def __init__(self, batches: int, batch_size: int) -> None:
        self.data_adapter = SimpleNamespace(batch_size=batch_size)
        self._batches = batches

    def __iter__(self) -> EpochIterator:
        self._steps = iter(range(self._batches))
        return self

    def __next__(self) -> int:
        return next(self._steps)
