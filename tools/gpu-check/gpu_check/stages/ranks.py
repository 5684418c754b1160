"""Two NCCL ranks on one GPU train to the right loss. Then one is killed, and the other must say so."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Mapping

from gpu_check.bench import Bench
from gpu_check.process import Process
from gpu_check.stage import Skipped, require
from gpu_check.stages.scenarios import CONTROL, require_same_loss

# A summary file that grows shows that steps are being taken.
ENDLESS = {**CONTROL, "steps": 20_000, "summary_every": 1, "histograms": "off"}
BYTES_OF_A_FEW_STEPS = 5000


def start_ranks(bench: Bench, out: str, options: Mapping[str, object]) -> list[Process]:
    # NCCL refuses two ranks on one GPU, unless it takes them for two hosts that meet on loopback.
    shared = {
        **bench.machine.one_gpu(),
        "WORLD_SIZE": "2",
        "LOCAL_RANK": "0",
        "NCCL_NET": "Socket",
        "NCCL_SOCKET_IFNAME": "lo",
        "NCCL_P2P_DISABLE": "1",
        "NCCL_SHM_DISABLE": "1",
        "NCCL_DEBUG": "WARN",
    }
    command = bench.run_command(out, "data-parallel", {**options, "collective_timeout": 10}, "--devices", "2")
    return [bench.start(command, {**shared, "RANK": rank, "NCCL_HOSTID": f"rank-{rank}"}) for rank in "01"]


def is_training(folder: Path) -> bool:
    return any(path.stat().st_size > BYTES_OF_A_FEW_STEPS for path in folder.rglob("*tfevents*"))


def train_together(bench: Bench) -> None:
    for process in start_ranks(bench, "together", CONTROL):
        process.succeed()
    reference = bench.train("reference", "data-parallel", CONTROL, "--devices", "2", "--backend", "cpu")[0]
    for rank in range(2):
        run = bench.read(f"together/rank-{rank}/report.json")["runs"][0]
        require_same_loss(run, reference)
        require(
            any(row["recorded"]["collective"] for row in run["ledger"]), f"rank {rank} shows no collective"
        )


def kill_one(bench: Bench) -> float:
    """Returns the seconds until the survivor had ended."""
    survivor, victim = start_ranks(bench, "killed", ENDLESS)
    while not is_training(bench.folder / "killed"):
        for process in (survivor, victim):
            require(process.running(), f"a rank ended before any was killed: {process.last_line()}")
        require(bench.seconds_left() > 0, "the ranks had not begun to train by the time limit")
        time.sleep(0.05)
    killed = time.monotonic()
    victim.kill()
    status = survivor.wait()
    seconds = time.monotonic() - killed
    require(status == 1, f"rank 0 ended with status {status}, not 1, after rank 1 was killed")
    errors = [failure["error"] for failure in bench.read("killed/rank-0/report.json")["failures"]]
    require(any("rank 1" in error for error in errors), f"rank 0 did not name rank 1: {errors}")
    return seconds


def check(bench: Bench) -> str:
    if bench.machine.rehearsal:
        raise Skipped("only the cuda back end runs as several processes")
    train_together(bench)
    seconds = bench.figures["seconds_to_notice"] = kill_one(bench)
    return (
        f"both ranks reach the cpu back end's loss; rank 0 named the killed rank and ended in {seconds:.1f} s"
    )
