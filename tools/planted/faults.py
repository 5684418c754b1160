#!/usr/bin/env python3
"""Records a real PyTorch job on two CPU processes with one planted fault at a time, and judges each report.

For each it prints the cause, the ranks, the line and the predicted gain, beside the gain that the job's own
clock measures once the advice is in. Run it with a Python that has PyTorch, TensorBoard, Lightning and
Transformers, on a machine that does nothing else. docs/figures.md has the result.
"""

from __future__ import annotations

import argparse
import itertools
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", "2"]
EXCHANGE = "exposed-communication"  # Every job on gloo has some.
BOTH = (0, 1)
WORKERS, EVERY = r"(?:num_workers=|workers to )(\d+)", r"every ([\d,]+) steps"


@dataclass(frozen=True)
class Case:
    fault: str
    words: str
    cause: str | None
    ranks: tuple[int, ...] = BOTH
    number: str | None = None  # Finds in the advice the number that its change needs.
    steps: int = 40
    script: str = "plain_job"

    @property
    def name(self) -> str:
        return self.fault if self.script == "plain_job" else f"{self.script.split('_')[0]}-{self.fault}"

    def lines(self) -> set[tuple[str, int]]:
        """Those that the script marks as the fault's, or else plain_job.py."""
        for path in (HERE / f"{self.script}.py", HERE / "plain_job.py"):
            numbered = enumerate(path.read_text().splitlines(), 1)
            lines = {
                (path.name, at)
                for at, text in numbered
                if self.fault in text.partition("# fault:")[2].split()
            }
            if lines:
                return lines
        return set()


CASES = [
    Case("loader-one", "Slow loader on rank 1", "straggler", (1,), WORKERS),
    Case("loader-all", "Slow loader on both", "input-bound", BOTH, WORKERS),
    Case("no-sampler", "No `DistributedSampler`", "duplicated-data"),
    Case("histograms", "Histograms on rank 0", "summary-overhead", (0,), EVERY),
    Case("checkpoint", "A checkpoint on rank 0", "checkpoint", (0,), EVERY),
    Case("accumulation", "Accumulation without `no_sync`", "redundant-exchange"),
    Case("lengths", "Uneven lengths", "uneven-work", steps=60),
    Case("collector", "Garbage collection", "garbage-collection", steps=60),
    Case("stall", "A 2 s stall every 50 steps", "host-code", steps=100),
    Case("slow-code", "Slow code on rank 1", "straggler", (1,)),
    Case("stages", "Uneven pipeline stages", "uneven-stages", (1,), steps=20),
    Case("none", "No fault", None),
    Case(
        "loader-one", "Lightning: slow loader on rank 1", "straggler", (1,), WORKERS, script="lightning_job"
    ),
    Case("slow-code", "Lightning: slow callback on rank 1", "straggler", (1,), script="lightning_job"),
    Case("none", "Lightning: no fault", None, script="lightning_job"),
    Case("loader-all", "Trainer: slow loader on both", "input-bound", BOTH, WORKERS, script="trainer_job"),
    Case("checkpoint", "Trainer: `save_steps=1`", "checkpoint", (0,), EVERY, script="trainer_job"),
    Case("none", "Trainer: no fault", None, script="trainer_job"),
]


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def job_command(script: str, runs: list[str]) -> list[str]:
    return [*TORCHRUN, str(HERE / f"{script}.py"), *runs]


def findings_of(case: Case, program: str, folder: Path) -> list[Any]:
    if not folder.exists():
        job = job_command(case.script, [f"{case.fault},0,{case.steps}"])
        output_of([program, "record", "--out", str(folder), "--", *job])
    report = json.loads(output_of([program, "explain", str(folder), "--json", "-"]))
    return list(report["runs"][0]["findings"])


def pair_of_runs(case: Case, advice: str) -> list[str]:
    """Without and with the advice. What it makes rarer gets a whole period."""
    stated = re.search(case.number, advice) if case.number else None
    fix = int(stated[1].replace(",", "")) if stated else 1
    return [f"{case.fault},0,{case.steps}", f"{case.fault},{fix},{max(case.steps, fix)}"]


def measure_gains(advice: dict[Case, str], pairs: int, kept: Path) -> dict[str, list[float]]:
    """Times each case, unrecorded, until it has so many pairs. A script starts once for each round."""
    gains: dict[str, list[float]] = json.loads(kept.read_text()) if kept.exists() else {}
    for done, script in itertools.product(range(pairs), sorted({case.script for case in advice})):
        due = [case for case in advice if case.script == script and len(gains.get(case.name, [])) <= done]
        if not due:
            continue
        runs = [run for case in due for run in pair_of_runs(case, advice[case])]
        seconds = json.loads(output_of(job_command(script, runs)).splitlines()[-1])
        for case, before, after in zip(due, seconds[::2], seconds[1::2]):
            gains.setdefault(case.name, []).append(before / after)
        kept.write_text(json.dumps(gains))
    return gains


def judge(case: Case, findings: list[Any]) -> list[str]:
    """What is wrong with the report."""
    causes = [finding["cause"] for finding in findings]
    if case.cause is None:
        return [f"{cause} is no fault" for cause in causes if cause != EXCHANGE]
    if causes[:1] != [case.cause]:
        return [f"the cause is {case.cause}"]
    wrong = [] if tuple(findings[0]["culprits"]) == case.ranks else [f"the ranks are {case.ranks}"]
    places = [(Path(place["file"]).name, place["line"]) for place in findings[0]["where"]]
    if case.lines() and not case.lines().intersection(places[:1]):
        wrong.append(f"the line is {sorted(case.lines())}")
    return wrong


def cells_of(finding: Any) -> list[str]:
    place, gain = next(iter(finding["where"]), None), finding["speedup_if_removed"]
    if repeated := finding["figures"].get("repeated_share"):  # No replay is needed to tell that gain.
        gain = 1 / (1 - repeated)
    return [
        f"`{finding['cause']}`",
        ", ".join(map(str, finding["culprits"])),
        f"`{Path(place['file']).name}:{place['line']}`" if place else "",
        f"{gain:.2f}x" if gain else "",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="keeps recordings and timings; those that it has are used again"
    )
    parser.add_argument(
        "cases", nargs="*", help=f"of {', '.join(case.name for case in CASES)}; by default all"
    )
    parser.add_argument("--program", default=str(HERE.parent.parent / "build/bin/scalescope"))
    parser.add_argument(
        "--pairs", type=int, default=2, help="of runs without and with the advice; 0 times none"
    )
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.cases) - {case.name for case in CASES}:
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    arguments.folder.mkdir(parents=True, exist_ok=True)

    cases = [case for case in CASES if not arguments.cases or case.name in arguments.cases]
    found = {case: findings_of(case, arguments.program, arguments.folder / case.name) for case in cases}
    advice = {
        case: each[0]["advice"] for case, each in found.items() if each and each[0]["cause"] == case.cause
    }
    gains = measure_gains(advice, arguments.pairs, arguments.folder / "gains.json")

    print("| Planted | First finding | Ranks | Line | Predicted | Measured | Other findings |")
    print("|---" * 7 + "|")
    for case, findings in found.items():
        first = cells_of(findings[0]) if findings else ["none", "", "", ""]
        measured = ", ".join(f"{gain:.2f}x" for gain in gains.get(case.name, []))
        others = ", ".join(f"`{finding['cause']}`" for finding in findings[1:])
        print(f"| {' | '.join([case.words, *first, measured, others])} |")
    misses = [f"{case.name}: {wrong}" for case in cases for wrong in judge(case, found[case])]
    for miss in misses:
        print(f"Missed {miss}", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
