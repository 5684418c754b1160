#!/usr/bin/env python3
"""Prints, for other people's traces, the right reading beside ours and the share that no rule explains.

The readings are model-labelled, from the traces' sources and from a separate reader. docs/figures.md has
the result.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SHARE_TOLERANCE = 0.05  # Of device time.
FIGURE_TOLERANCE = 0.05  # Of the figure.


@dataclass(frozen=True)
class Reading:
    """What a report must say. A field that is left out is not judged."""

    path: str
    words: str
    first: str | None = None  # The top finding's cause, or "healthy".
    among: str | None = None  # A cause that need not be on top. The next six are then of its finding.
    share: float | None = None
    figure_ms: tuple[str, float] | None = None
    culprits: tuple[int, ...] | None = None
    alternative: str | None = None
    ceiling: float | None = None
    stall: bool = False
    step_ms: float | None = None
    layout: str | None = None
    defect: bool = False
    says: str | None = None  # In the notes, or the findings' evidence or advice.
    never_says: str | None = None


# fmt: off
READINGS = (
    Reading("traces/jobs/nanogpt-8xh100", "launch gaps that may be the profiler's",
            "launch-bound", alternative="profiler-overhead"),
    Reading("traces/jobs/nanogpt-hook-before", "94% compute; only the optimizer is sharded",
            never_says="FSDP"),
    Reading("traces/jobs/nanogpt-hook-after", "94% compute; only the optimizer is sharded",
            never_says="FSDP"),
    Reading("traces/jobs/megatron-tp8", "tensor parallel; ranks 0 and 6 are late",
            "straggler", culprits=(0, 6), layout="tensor", never_says="bucket_cap_mb"),
    Reading("traces/jobs/lightllm-ep8-decode", "expert parallel; 53% of 107 ms in DeepEP",
            "exposed-communication", figure_ms=("in_collectives_ns", 0.53 * 107), step_ms=107,
            layout="expert"),
    Reading("traces/jobs/ao-moe-ep-ref", "21 host syncs, to go before a graph", "host-sync"),
    Reading("traces/jobs/torchrec-2gpu", "one operator takes 24 of 43 ms",
            "host-code", figure_ms=("costliest_name_ns", 24), says="aten::split_with_sizes"),
    Reading("traces/jobs/torchrec-4gpu-sleep", "rank 2 sleeps", "straggler", culprits=(2,)),
    Reading("traces/jobs/torchrec-4gpu-fp32", "the allocator flushes in one step",
            "allocation", share=0.41, stall=True),
    Reading("traces/jobs/torchrec-4gpu-qcomm", "the allocator flushes in one step",
            "allocation", share=0.36, stall=True),
    Reading("traces/jobs/resnet-actckpt-r0of8", "64% in all-reduces of bf16; link or peers",
            "exposed-communication", share=0.64, alternative="straggler", says="2.60 GB/s",
            never_says="16-bit"),
    Reading("traces/jobs/puzzler-item-sync", "a sync for each element", "host-sync"),
    Reading("traces/jobs/puzzler-cudagraph", "it replays a graph already", never_says="Capture the step"),
    Reading("traces/jobs/vllm-decode-graph", "busy throughout", "healthy"),
    Reading("traces/jobs/pipeline-derived", "the last stage is too long, by 1.18x",
            among="uneven-stages", culprits=(6, 7), ceiling=1.18, layout="pipeline"),
    Reading("traces/pytorch/resnet50-workers-0", "33% in the loader", "input-bound", share=0.33),
    Reading("traces/pytorch/resnet50-workers-4", "the loader is mended", never_says="num_workers"),
    Reading("traces/pytorch/healthy-v100.json.gz", "97% compute", "healthy"),
    Reading("traces/pytorch/ddp-a100-rank-0-of-2.json.gz", "launches, or the profiler",
            "launch-bound", alternative="profiler-overhead"),
    Reading("traces/pytorch/unbucketed-v100-rank-1-of-2.json.gz", "404 all-reduces a step", says="404"),
    Reading("inputs/comm-kernel-as-compute.json", "60% communication", "exposed-communication", share=0.6),
    Reading("inputs/generic-collective-bandwidth.json", "at least 28.9 GB/s", says="28.9 GB/s"),
    Reading("inputs/pinned-called-pageable.json", "pinned: send fewer bytes",
            "slow-copies", says="fewer bytes", never_says="pin_memory"),
    Reading("inputs/blocking-copy-ceiling.json", "a ceiling of 2.5x", "slow-copies", ceiling=2.5),
    Reading("inputs/copy-kind-in-args.json", "60% pageable copies", "slow-copies", share=0.6,
            says="pageable"),
    Reading("inputs/rocm-copy-as-kernel.json", "60% copies", "slow-copies", share=0.6),
    Reading("inputs/rocm-grid-in-threads.json", "16 blocks on 304 multiprocessors", "small-batch",
            share=0.94),
    Reading("inputs/overlong-kernel.json", "60% input, and a defect",
            "input-bound", share=0.6, step_ms=10, defect=True),
    Reading("inputs/launches-without-kernels.json", "lost kernels are a defect",
            "healthy", defect=True),
    Reading("inputs/bare-quote-in-name.json", "healthy, and a defect", "healthy", step_ms=10, defect=True),
    Reading("inputs/broken-argument.json", "24% communication", "exposed-communication",
            share=0.24, step_ms=10),
    Reading("inputs/broken-metadata.json", "healthy", "healthy", step_ms=10),
)
# fmt: on


def is_near(value: float | None, wanted: float) -> bool:
    return value is not None and abs(value / wanted - 1) <= FIGURE_TOLERANCE


def faults_of(right: Reading, run: dict[str, Any]) -> list[str]:
    top: dict[str, Any] = next((each for each in run["findings"] if right.among in (None, each["cause"])), {})
    figure, figure_ms = right.figure_ms or ("", 0)
    text = " ".join(
        run["notes"] + [each["advice"] + json.dumps(each["evidence"]) for each in run["findings"]]
    )
    step_ms = run["step_ns"]["mean"] / 1e6 if run["step_ns"] else None
    holds = {
        "cause": (right.among or right.first) in (None, top.get("cause", run["verdict"])),
        "figure": not figure or is_near(top.get("figures", {}).get(figure), figure_ms * 1e6),
        "share": right.share is None or abs(top.get("share", 0) - right.share) <= SHARE_TOLERANCE,
        "culprits": right.culprits in (None, tuple(top.get("culprits", ()))),
        "doubt": right.alternative in (None, *top.get("alternatives", ())),
        "ceiling": right.ceiling is None or is_near(top.get("speedup_if_removed"), right.ceiling),
        "stall": not right.stall or bool(top.get("steps")),
        "step": right.step_ms is None or is_near(step_ms, right.step_ms),
        "layout": right.layout in (None, *(each["kind"] for each in run["parallelism"])),
        "defect": not right.defect or any(run["defects"].values()),
        "evidence": right.says is None or right.says in text,
        "advice": right.never_says is None or right.never_says not in text,
    }
    return [name for name, held in holds.items() if not held]


def print_row(program: Path, folder: Path, right: Reading) -> bool:
    """Returns whether our reading is right."""
    command = [str(program), "explain", str(folder / right.path), "--json", "-"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    ours, unexplained, faults = "refused", "", ["the file"]
    if result.returncode == 0:
        run = json.loads(result.stdout)["runs"][0]
        findings = [f"`{each['cause']}` {each['share']:.0%}" for each in run["findings"][:2]]
        ours = ", ".join(findings) or run["verdict"]
        unexplained = f"{run['unexplained_share'] or 0:.0%}"
        faults = faults_of(right, run)
    judged = "**no:** " + ", ".join(faults) if faults else "yes"
    print(f"| `{Path(right.path).name.split('.')[0]}` | {right.words} | {ours} | {unexplained} | {judged} |")
    return not faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds traces/ and inputs/")
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/scalescope")
    arguments = parser.parse_args()
    for path in (arguments.program, *(arguments.folder / each.path for each in READINGS)):
        if not path.exists():
            parser.error(f"{path} does not exist")
    print("| Trace | The right reading | Ours | Unexplained | Right |\n|---|---|---|---|---|")
    right = sum(print_row(arguments.program, arguments.folder, each) for each in READINGS)
    print(f"\n{right} of {len(READINGS)} are right.")
    sys.exit(right < len(READINGS))


if __name__ == "__main__":
    main()
