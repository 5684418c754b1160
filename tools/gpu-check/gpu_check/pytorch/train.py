"""A small training loop, in four ways. Every eager run launches the same kernels."""

from __future__ import annotations

import contextlib
import itertools
import time
from typing import Any, Callable, Iterator

import job  # type: ignore[import-not-found]
import torch  # type: ignore[import-not-found]

nn = torch.nn
BATCH = 32
GATHERED_PER_RANK = 1000


def batches(device: str) -> Iterator[Any]:
    """From two loader workers, and on a GPU, uploaded on a stream of their own."""
    data = torch.utils.data.TensorDataset(torch.randn(256, 3, 32, 32), torch.randint(10, (256,)))
    on_gpu = device == "cuda"
    loader = torch.utils.data.DataLoader(
        data, BATCH, num_workers=2, pin_memory=on_gpu, persistent_workers=True
    )
    uploads = torch.cuda.Stream() if on_gpu else None
    for batch in itertools.chain.from_iterable(itertools.repeat(loader)):
        if uploads is not None:
            with torch.cuda.stream(uploads):
                batch = [part.to(device, non_blocking=True) for part in batch]
            torch.cuda.current_stream().wait_stream(uploads)
            for part in batch:
                part.record_stream(torch.cuda.current_stream())
        yield batch


def captured(step: Callable[[Any, Any], None], images: Any, labels: Any) -> Callable[[Any, Any], None]:
    """The whole step as one graph, whose replays run none of the optimizer's Python."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step(images, labels)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    # The loader's thread goes on pinning memory meanwhile.
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        step(images, labels)

    def replay(next_images: Any, next_labels: Any) -> None:
        images.copy_(next_images)
        labels.copy_(next_labels)
        graph.replay()

    return replay


def make_step(way: str, device: str) -> Callable[[Any, Any], None]:
    features = [nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*features, nn.Flatten(), nn.Linear(16 * 15 * 15, 10)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    update = optimizer.step
    if way == "compiled":
        model, update = torch.compile(model), torch.compile(lambda: optimizer.step())
    if way == "ranks":
        model = nn.parallel.DistributedDataParallel(model)
        group = torch.distributed.new_group([0, 1])
        own, everyones = (torch.zeros(ranks * GATHERED_PER_RANK, device=device) for ranks in (1, 2))

    def step(images: Any, labels: Any) -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        if way == "ranks":
            torch.distributed.all_gather(list(everyones.chunk(2)), own, group)
        update()

    return step


def train(way: str, device: str, steps: int, until: float) -> int:
    """Returns how many steps it made."""
    step = make_step(way, device)
    source = batches(device)
    if way == "captured":
        step = captured(step, *next(source))
    made = 0
    while made < steps or time.time() < until:
        step(*next(source))
        made += 1
    job.wait_for(device)
    return made


def main() -> None:
    parser = job.parser_for(__doc__)
    parser.add_argument("way", choices=["eager", "captured", "compiled", "ranks"])
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--until", type=float, default=0, help="go on until this time since the epoch")
    parser.add_argument("--profile", help="run under torch.profiler, and write its trace here")
    arguments = parser.parse_args()
    if arguments.way == "ranks":
        job.join_ranks(arguments.device)
    with torch.profiler.profile() if arguments.profile else contextlib.nullcontext() as profiler:
        steps = train(arguments.way, arguments.device, arguments.steps, arguments.until)
    if profiler is not None:
        profiler.export_chrome_trace(arguments.profile)
    job.finish(
        arguments, steps=steps, batch=BATCH, gathered_bytes=2 * GATHERED_PER_RANK * 4, trained_at=time.time()
    )


if __name__ == "__main__":
    main()
