"""A stage's independent parts. All of them run, so that one fault does not hide the others."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Mapping

from gpu_check.bench import Bench
from gpu_check.results import Verdict, verdict_of
from gpu_check.stage import Failed, Skipped

# For parts whose times do not matter. Most of theirs goes to starting up, on the host.
SIDE_BY_SIDE = max(1, min(4, len(os.sched_getaffinity(0)) // 2))


def run_parts(bench: Bench, parts: Mapping[str, Callable[[], str]], at_once: int) -> dict[str, str]:
    """Returns what each part showed, if all of them passed. results.json gets every part's outcome."""
    with ThreadPoolExecutor(at_once) as pool:
        try:
            outcomes = dict(zip(parts, pool.map(verdict_of, parts.values())))
        except KeyboardInterrupt:
            bench.stop()  # Or leaving the pool would wait for the parts that are under way.
            raise
    bench.figures["parts"] = {name: f"{verdict}: {reason}" for name, (verdict, reason) in outcomes.items()}

    def those(wanted: Verdict) -> list[str]:
        return [f"{name}: {reason}" for name, (verdict, reason) in outcomes.items() if verdict == wanted]

    passed = f"{len(those('pass'))} of {len(parts)} parts passed"
    if those("fail"):
        raise Failed("; ".join([passed, *those("fail")]))
    if those("skip"):
        raise Skipped("; ".join([passed, *those("skip")]))
    return {name: reason for name, (_, reason) in outcomes.items()}


def in_a_line(shown: Mapping[str, str]) -> str:
    return "; ".join(f"{name}: {reason}" for name, reason in shown.items())
