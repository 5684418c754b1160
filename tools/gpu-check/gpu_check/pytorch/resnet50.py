"""Times a training step of ResNet-50 in eager PyTorch, with its batch already on the device."""

from __future__ import annotations

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found]

nn = torch.nn
PUBLISHED_PARAMETERS = 25_557_032


def normed(channels: int, filters: int, kernel: int = 1, stride: int = 1) -> Any:
    convolution = nn.Conv2d(channels, filters, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(filters))


class Bottleneck(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, channels: int, filters: int, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            normed(channels, filters),
            nn.ReLU(inplace=True),
            normed(filters, filters, 3, stride),
            nn.ReLU(inplace=True),
            normed(filters, 4 * filters),
        )
        self.shortcut = nn.Identity() if channels == 4 * filters else normed(channels, 4 * filters, 1, stride)

    def forward(self, x: Any) -> Any:
        return self.branch(x).add_(self.shortcut(x)).relu_()


def resnet50() -> Any:
    layers = [normed(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for filters, blocks, stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for block in range(blocks):
            layers.append(Bottleneck(channels, filters, stride if block == 0 else 1))
            channels = 4 * filters
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))
    assert sum(parameter.numel() for parameter in model.parameters()) == PUBLISHED_PARAMETERS
    return model


def use_precision(precision: str) -> None:
    if hasattr(torch.backends, "fp32_precision"):  # From PyTorch 2.9.
        mode = "tf32" if precision == "tf32" else "ieee"
        torch.backends.cuda.matmul.fp32_precision = torch.backends.cudnn.conv.fp32_precision = mode
    else:
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision == "tf32"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", required=True)
    parser.add_argument("--out", type=Path, required=True)
    for size in ("--batch", "--side", "--steps"):
        parser.add_argument(size, type=int, required=True)
    parser.add_argument("precisions", nargs="+", choices=["fp32", "tf32"])
    arguments = parser.parse_args()

    torch.backends.cudnn.benchmark = True
    model = resnet50().to(arguments.device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images = torch.randn(arguments.batch, 3, arguments.side, arguments.side, device=arguments.device)
    labels = torch.randint(1000, (arguments.batch,), device=arguments.device)

    def step_ms(steps: int) -> float:
        """The host runs ahead within a block of steps, as it does in training."""
        started = time.perf_counter()
        for _ in range(steps):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
        loss.item()  # Its copy queues behind the last update.
        return (time.perf_counter() - started) * 1000 / steps

    times = {}
    for precision in arguments.precisions:
        use_precision(precision)
        step_ms(3)
        times[precision] = statistics.median(step_ms(arguments.steps) for _ in range(3))
    arguments.out.write_text(json.dumps(times))


if __name__ == "__main__":
    main()
