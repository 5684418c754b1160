from __future__ import annotations

from types import SimpleNamespace


class _BaseDataLoaderIter:
    def __init__(self, batches: int, batch_size: int, stated: bool) -> None:
        self._dataset = batch_size
        self._index_sampler = SimpleNamespace(batch_size=batch_size) if stated else None
        self._batches = iter([{"id": "a", "image": SimpleNamespace(shape=(batch_size, 3))}] * batches)

    def __iter__(self) -> _BaseDataLoaderIter:
        return self

    def __next__(self) -> object:
        return next(self._batches)


class DataLoader:
    def __init__(self, batches: int, batch_size: int, stated: bool = True) -> None:
        self._settings = (batches, batch_size, stated)

    def __iter__(self) -> _BaseDataLoaderIter:
        return _BaseDataLoaderIter(*self._settings)
