"""Runs one of the PyTorch scripts under `scalescope record`."""

from __future__ import annotations

import socket
from dataclasses import dataclass
from typing import Any, Sequence

from gpu_check.bench import Bench
from gpu_check.stage import Failed, Skipped


@dataclass(frozen=True)
class Recording:
    run: Any  # From the report.
    facts: Any  # What the script, or its rank 0, says of itself.


def under_torchrun(command: Sequence[str]) -> list[str]:
    """As two ranks that meet on loopback."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    launcher = [
        "torch.distributed.run",
        "--nproc_per_node=2",
        "--master_addr=127.0.0.1",
        f"--master_port={port}",
    ]
    return [command[0], "-m", *launcher, *command[1:]]


def record(bench: Bench, name: str, script: Sequence[str], *flags: str) -> Recording:
    """The recording goes to the folder `name`. A script that also fails by itself is no fault of ours."""
    script = [*script, "--facts", f"{name}-facts.json"]
    env = bench.machine.ranks_on_one_gpu()
    process = bench.start([bench.program("scalescope"), "record", "--out", name, *flags, "--", *script], env)
    if (status := process.wait()) != 0:
        alone = bench.start(script, env)
        if alone.wait() != 0:
            raise Skipped(f"the script fails without record too: {alone.last_line()}")
        raise Failed(f"record ended with status {status}: {process.last_line()}")
    return Recording(bench.read(f"{name}/report.json")["runs"][0], bench.read(f"{name}-facts.json"))


def events_of(bench: Bench, name: str) -> Any:
    bench.start([bench.program("scalescope"), "export", name, "--chrome", f"{name}.chrome"]).succeed()
    return bench.read(f"{name}.chrome")["traceEvents"]
