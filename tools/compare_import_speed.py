#!/usr/bin/env python3
"""Times `scalescope explain` beside json.load and Holistic Trace Analysis, from file to result.

The inputs are one real PyTorch trace, repeated in time up to the sizes asked for. Each reader runs as a
process of its own, and its best time counts. Peers that this Python lacks are skipped.
"""

import argparse
import gzip
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

MEGABYTE = 1_000_000
ROOT = Path(__file__).resolve().parent.parent

# A number that each repeat raises. Of a time, that is its whole microseconds.
RAISED = re.compile(
    r'("(?:ts|id|correlation|External id|Seq|wait_on_cuda_event_record_corr_id)": ?|ProfilerStep#)(\d+)'
)

# Each prints the seconds that it took without starting Python and importing.
JSON_LOAD = """
import json, os, sys, time
start = time.perf_counter()
trace = json.load(open(sys.argv[1]))
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""
HTA = """
import os, sys, time
from hta.trace_analysis import TraceAnalysis
start = time.perf_counter()
TraceAnalysis(trace_dir=os.path.dirname(sys.argv[1])).get_temporal_breakdown(visualize=False)
print(time.perf_counter() - start, flush=True)
os._exit(0)
"""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    peak_bytes: int
    user_seconds: float


def write_repeated(source: Path, target: Path, size: int) -> None:
    """Keeps the text of the events as the profiler laid it out."""
    stored = source.read_bytes()
    text = (gzip.decompress(stored) if stored.startswith(b"\x1f\x8b") else stored).decode()
    begin = text.index("[", text.index('"traceEvents"'))
    events, end = json.JSONDecoder().raw_decode(text, begin)
    timed = [event for event in events if "dur" in event and event.get("cat") != "Trace"]
    period = int(max(e["ts"] + e["dur"] for e in timed) - min(e["ts"] for e in timed)) + 2
    steps = sum(event["name"].startswith("ProfilerStep#") for event in timed)

    body = text[begin + 1 : end - 1].replace("%", "%%")
    numbers = [(key, int(value)) for key, value in RAISED.findall(body)]
    ids = [value for key, value in numbers if "corr" in key]
    id_stride = max(ids) - min(ids) + 1
    series = [
        (value, period if '"ts"' in key else steps if "#" in key else id_stride) for key, value in numbers
    ]
    template = RAISED.sub(r"\1%d", body)

    target.parent.mkdir(exist_ok=True)
    with target.open("w") as file:
        file.write(text[: begin + 1])
        for repeat in range(max(round(size / len(body)), 1)):
            file.write("," if repeat else "")
            file.write(template % tuple([value + repeat * stride for value, stride in series]))
        file.write(text[end - 1 :])


def run_once(command: list[str], cores: set[int], times_itself: bool) -> Cost:
    os.sched_setaffinity(0, cores)
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{command[0]} failed on {command[-1]}")
    return Cost(
        float(output.split()[-1]) if times_itself else seconds, usage.ru_maxrss * 1024, usage.ru_utime
    )


def measure(reader: str, command: list[str], path: Path, cores: set[int], runs: int) -> float:
    """Prints a row of the table, and returns the bytes read in a second."""
    size = path.stat().st_size
    best = min(run_once([*command, str(path)], cores, command[0] == sys.executable) for _ in range(runs))
    print(
        f"| {reader} | {size / MEGABYTE:,.0f} | {len(cores)} | {best.seconds:.2f} "
        f"| {size / MEGABYTE / best.seconds:.1f} | {best.peak_bytes / size:.2f} |",
        flush=True,
    )
    return size / best.seconds


def compare(arguments: argparse.Namespace, folder: Path) -> None:
    size = arguments.megabytes * MEGABYTE
    large, small = folder / "large/trace.json", folder / "small/trace.json"
    # In another process, or its memory would count towards the peak of each one started from here.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_repeated, arguments.trace, large, size).result()
        pool.submit(write_repeated, arguments.trace, small, size // 10).result()
    os.sync()

    cores = os.sched_getaffinity(0)
    one = {min(cores)}
    ours = [str(arguments.program), "explain", "--json", str(folder / "report.json")]
    print("| Reader | MB | Cores | Seconds | MB/s | Peak memory per byte |\n|---|---|---|---|---|---|")
    rates = {path: measure("scalescope", ours, path, one, arguments.runs) for path in (large, small)}
    measure("scalescope", ours, large, cores, arguments.runs)
    for path in (large, small) if arguments.earlier else ():
        measure("the earlier build", [str(arguments.earlier), *ours[1:]], path, one, arguments.runs)
    lines = [f"Ten times the input takes {10 * rates[small] / rates[large]:.1f} times as long."]
    for name, module, script in (("json.load", "json", JSON_LOAD), ("HTA", "hta", HTA)):
        if importlib.util.find_spec(module) is None:
            lines.append(f"{name} is not installed for {sys.executable}, and was skipped.")
            continue
        path = small if name in arguments.small_for else large
        rate = measure(name, [sys.executable, "-c", script], path, one, arguments.peer_runs or arguments.runs)
        lines.append(f"On the same file scalescope is {rates[path] / rate:.1f} times as fast as {name}.")
    print("", *lines, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "trace", type=Path, help="a PyTorch profiler file with distributedInfo, plain or gzip"
    )
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/scalescope")
    parser.add_argument("--earlier", type=Path, help="another build of the program, to time beside it")
    parser.add_argument(
        "--megabytes", type=int, default=1000, help="of the large file; the small has a tenth"
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--peer-runs", type=int, help="if fewer will do for the slow readers")
    parser.add_argument(
        "--small-for",
        nargs="+",
        choices=["json.load", "HTA"],
        default=[],
        help="peers that get the small file: each needs about five times the file's size in memory",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments, Path(folder))


if __name__ == "__main__":
    main()
