"""What the scripts that are recorded have in common. None of them knows of scalescope."""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import signal
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found]

PR_SET_PDEATHSIG = 1


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cuda", "cpu"], required=True)
    parser.add_argument("--facts", type=Path, help="write what the job knows of itself here")
    return parser


def rank() -> int:
    return int(os.environ.get("RANK", "0"))


def join_ranks(device: str) -> None:
    """All ranks take the first GPU, which NCCL allows only if it takes them for different hosts."""
    # torchrun gives each rank a session of its own, so killing the launcher's would leave them running.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if device == "cpu":
        torch.distributed.init_process_group("gloo")
        return
    os.environ["NCCL_HOSTID"] = f"rank-{rank()}"
    torch.cuda.set_device(0)
    # Given a device, PyTorch splits later groups from this one.
    torch.distributed.init_process_group("nccl", device_id=torch.device("cuda", 0))


def wait_for(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()


def finish(arguments: argparse.Namespace, **facts: Any) -> None:
    wait_for(arguments.device)
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    if arguments.facts and rank() == 0:
        name = torch.cuda.get_device_name() if arguments.device == "cuda" else "cpu"
        arguments.facts.write_text(json.dumps({"device": name, **facts}))
