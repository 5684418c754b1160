"""A small training loop that knows nothing of scalescope. Every run launches the same kernels."""

import argparse

import torch  # type: ignore[import-not-found]


def train(device: str, steps: int) -> None:
    nn = torch.nn
    features = [nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*features, nn.Flatten(), nn.Linear(16 * 15 * 15, 10)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images = torch.randn(32, 3, 32, 32, device=device)
    labels = torch.randint(10, (32,), device=device)
    for _ in range(steps):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
    print("loss", loss.item())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--profile", help="run under torch.profiler, and write its trace here")
    arguments = parser.parse_args()
    if arguments.profile:
        with torch.profiler.profile() as profiler:
            train(arguments.device, arguments.steps)
        profiler.export_chrome_trace(arguments.profile)
    else:
        train(arguments.device, arguments.steps)


if __name__ == "__main__":
    main()
