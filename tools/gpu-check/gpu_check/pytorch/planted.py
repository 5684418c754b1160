"""A training loop with one planted fault, sized by this machine's speed so that the fault dominates."""

from __future__ import annotations

import math
import time
from typing import Any, Callable

import job  # type: ignore[import-not-found]
import torch  # type: ignore[import-not-found]

STEPS = 10
COMPUTE_S = 0.01
LOADING_S = 0.05
TINY_KERNELS = 800
UPLOADED_FLOATS = 64_000_000


def lasting(seconds: float, work: Callable[[], object], device: str) -> Callable[[], None]:
    """The work, repeated as often as it takes to fill that time."""
    for _ in range(2):  # The first time loads code.
        job.wait_for(device)
        started = time.perf_counter()
        work()
        job.wait_for(device)
    repeats = math.ceil(seconds / (time.perf_counter() - started))

    def repeat() -> None:
        for _ in range(repeats):
            work()

    return repeat


class Samples(torch.utils.data.Dataset):  # type: ignore[misc]
    """Sorting stands for decoding."""

    def __init__(self, slow: bool) -> None:
        values = torch.randn(20_000)
        self._decode = lasting(LOADING_S, values.sort, "cpu") if slow else None

    def __len__(self) -> int:
        return STEPS

    def __getitem__(self, index: int) -> int:
        if self._decode:
            self._decode()
        return index


def train(cause: str, device: str) -> None:
    model = torch.nn.Linear(256, 256).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    matrix = torch.randn((2048, 2048) if device == "cuda" else (256, 256), device=device)
    inputs, counter = torch.randn(64, 256, device=device), torch.zeros(1, device=device)
    pageable = torch.ones(UPLOADED_FLOATS if cause == "slow-copies" else 0)
    compute = lasting(COMPUTE_S, lambda: matrix @ matrix, device)
    forward: Any = torch.nn.parallel.DistributedDataParallel(model) if cause == "straggler" else model
    slow_loader = cause == "input-bound" or (cause == "straggler" and job.rank() == 1)
    for _ in torch.utils.data.DataLoader(Samples(slow_loader)):
        optimizer.zero_grad()
        if cause == "slow-copies":
            pageable.to(device)
        if cause not in ("launch-bound", "slow-copies"):
            compute()
        if cause == "host-sync":
            counter.item()  # Without it, the launches below would hide behind the products.
        if cause in ("launch-bound", "host-sync"):
            for _ in range(TINY_KERNELS):
                counter.add_(1)
        forward(inputs).square().mean().backward()
        optimizer.step()


def main() -> None:
    parser = job.parser_for(__doc__)
    parser.add_argument(
        "cause", choices=["input-bound", "launch-bound", "host-sync", "slow-copies", "straggler"]
    )
    arguments = parser.parse_args()
    if arguments.cause == "straggler":
        job.join_ranks(arguments.device)
    train(arguments.cause, arguments.device)
    job.finish(arguments)


if __name__ == "__main__":
    main()
