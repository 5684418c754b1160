#!/usr/bin/env python3
"""Times `scalescope explain` on jobs of many ranks, of which one is planted as a straggler.

Every rank is a copy of one real PyTorch trace, repeated in time to the steps asked for. Before the first
collective of each step, the straggler computes for longer, and the others wait for it in that collective.
"""

import argparse
import bisect
import gzip
import json
import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from compare_import_speed import MEGABYTE, ROOT, Cost, run_once, write_repeated

DELAY_SHARE = 0.2  # Of a step.
STRAGGLER = 37
TIMES = re.compile(r'"ts": ?([\d.]+)(?:, ?"dur": ?([\d.]+))?')
Event = dict[str, Any]


def split_events(text: str) -> tuple[str, list[tuple[Event, str]], str]:
    """The text before the events, each event with its own text, and the text after them."""
    decoder = json.JSONDecoder()
    begin = at = text.index("[", text.index('"traceEvents"')) + 1
    events = []
    while True:
        event, end = decoder.raw_decode(text, text.index("{", at))
        events.append((event, text[at:end]))
        if text[end : end + 100].lstrip().startswith("]"):
            return text[:begin], events, text[end:]
        at = text.index(",", end) + 1


def with_delays(text: str, moments: list[float], delay: float) -> str:
    """Time stands still for `delay` at each moment, so whatever runs then takes that much longer."""

    def moved(time: float) -> float:
        return time + delay * bisect.bisect_right(moments, time)

    def rewrite(match: re.Match[str]) -> str:
        start = float(match[1])
        duration = f', "dur": {moved(start + float(match[2])) - moved(start):.3f}' if match[2] else ""
        return f'"ts": {moved(start):.3f}{duration}'

    return TIMES.sub(rewrite, text)


def plant_straggler(source: Path, scratch: Path, steps: int) -> dict[bool, str]:
    """The text of a rank, without its distributedInfo, by whether it is the straggler."""
    marks: list[Event] = []
    size = 0
    while len(marks) <= steps:
        size += 10 * MEGABYTE
        write_repeated(source, scratch, size)
        head, events, tail = split_events(re.sub(r'"distributedInfo".*', "", scratch.read_text()))
        spans = sorted((event for event, _ in events if "dur" in event), key=lambda event: event["ts"])
        marks = [e for e in spans if e["name"].startswith("ProfilerStep#") and not e["cat"].startswith("gpu")]
    text = head + ",".join(own for event, own in events if event["ts"] < marks[steps]["ts"]) + tail

    work = [event for event in spans if event["cat"] in ("kernel", "gpu_memcpy")]
    waits, computes = [], []
    for mark in marks[:steps]:
        collective = next(e for e in work if e["ts"] > mark["ts"] and e["name"].startswith("nccl"))
        before = [e for e in work if e["cat"] == "kernel" and e["ts"] < collective["ts"]][-1]
        waits.append(collective["ts"] + collective["dur"] / 2)
        computes.append(before["ts"] + before["dur"] / 2)
    delay = DELAY_SHARE * marks[0]["dur"]
    return {False: with_delays(text, waits, delay), True: with_delays(text, computes, delay)}


def write_job(texts: dict[bool, str], folder: Path, ranks: int, packed: bool) -> None:
    """Packed files are two members of gzip, so that what the ranks share is packed only once."""
    pack = gzip.compress if packed else bytes
    bodies = {}
    for late, text in texts.items():
        text = re.sub(r'"Group size": ?\d+', f'"Group size": {ranks}', text)
        text = re.sub(r'("Process Group Ranks": ?)"[^"]*"', rf'\1"[0, 1, ..., {ranks - 1}]"', text)
        bodies[late] = pack(text.lstrip()[1:].encode())
    folder.mkdir()
    for rank in range(ranks):
        head = f'{{"distributedInfo": {{"backend": "nccl", "rank": {rank}, "world_size": {ranks}}},'
        name = f"rank{rank}.json{'.gz' if packed else ''}"
        (folder / name).write_bytes(pack(head.encode()) + bodies[rank == STRAGGLER])


def write_jobs(source: Path, folder: Path, steps: int, jobs: list[tuple[int, bool]]) -> int:
    """Returns the size of a rank."""
    texts = plant_straggler(source, folder / "repeated/trace.json", steps)
    for ranks, packed in jobs:
        write_job(texts, folder / f"{ranks}-{packed}", ranks, packed)
    return len(texts[False])


def named_stragglers(report: Path) -> list[int]:
    run = json.loads(report.read_text())["runs"][0]
    found = [finding for finding in run["findings"] if finding["cause"] == "straggler"]
    return [run["ledger"][culprit]["rank"] for finding in found for culprit in finding["culprits"]]


def compare(arguments: argparse.Namespace, folder: Path) -> None:
    few, many = arguments.ranks // 16, arguments.ranks
    # In another process, or its memory would count towards the peak of each one started from here.
    with ProcessPoolExecutor(1) as pool:
        jobs = [(few, False), (few, True), (many, True)]
        rank_bytes = pool.submit(write_jobs, arguments.trace, folder, arguments.steps, jobs).result()
    os.sync()

    every = os.sched_getaffinity(0)
    report = folder / "report.json"
    print(f"Each rank has {rank_bytes / MEGABYTE:.1f} MB, and rank {STRAGGLER} is the straggler.\n")
    print("| Program | Ranks | Files | Cores | Seconds | User s | Peak MB | Named |\n" + "|---" * 8 + "|")
    rows = [
        (program, *job, cores)
        for job, cores in [(jobs[0], {min(every)}), *((job, every) for job in jobs)]
        for program in arguments.program or [ROOT / "build/bin/scalescope"]
    ]
    # Round by round, so that a slow minute of the machine does not fall on one row alone.
    costs: list[list[Cost]] = [[] for _ in rows]
    for _ in range(arguments.runs):
        named = []
        for (program, ranks, packed, cores), so_far in zip(rows, costs):
            command = [str(program), "explain", "--json", str(report), str(folder / f"{ranks}-{packed}")]
            so_far.append(run_once(command, cores, False))
            named.append(named_stragglers(report))
    for (program, ranks, packed, cores), best, culprits in zip(rows, map(min, costs), named):
        print(
            f"| {program} | {ranks:,} | {'gzip' if packed else 'plain'} | {len(cores)} "
            f"| {best.seconds:.2f} | {best.user_seconds:.2f} "
            f"| {best.peak_bytes / MEGABYTE:,.0f} | {culprits} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help="a PyTorch profiler file of one rank with NCCL kernels")
    parser.add_argument("--program", type=Path, action="append", help="repeat it to compare builds")
    parser.add_argument("--ranks", type=int, default=1024, help="of the large job; the small has a sixteenth")
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--runs", type=int, default=3, help="of each job, of which the best counts")
    arguments = parser.parse_args()
    if arguments.ranks // 16 <= STRAGGLER:
        sys.exit(f"the small job must hold rank {STRAGGLER}, so --ranks is at least {16 * (STRAGGLER + 1)}")
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments, Path(folder))


if __name__ == "__main__":
    main()
