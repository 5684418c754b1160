"""Every operation, collective and ordering rule against the reference: the back ends' own test suite."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gpu_check.bench import Bench
from gpu_check.process import Process
from gpu_check.stage import require


@dataclass(frozen=True)
class Tally:
    passed: list[str]
    failed: list[str]
    skipped: list[str]


def tally_of(document: Any) -> Tally:
    """From GoogleTest's JSON."""
    tally = Tally([], [], [])
    for suite in document["testsuites"]:
        for test in suite["testsuite"]:
            ran = tally.passed if test["result"] == "COMPLETED" else tally.skipped
            (tally.failed if test.get("failures") else ran).append(f"{suite['name']}.{test['name']}")
    return tally


def suite_command(bench: Bench, results: str) -> list[str]:
    program = "backends_test" if bench.machine.rehearsal else "cuda_gpu_test"
    return [bench.program(program), f"--gtest_output=json:{results}"]


def judge_suite(bench: Bench, process: Process, results: str) -> Tally:
    process.wait()
    require((bench.folder / results).exists(), f"the tests did not finish: {process.last_line()}")
    tally = tally_of(bench.read(results))
    bench.figures[results] = {"passed": len(tally.passed), "failed": tally.failed, "skipped": tally.skipped}
    require(not tally.failed, f"{len(tally.failed)} tests failed, such as {', '.join(tally.failed[:3])}")
    process.succeed()
    require(bool(tally.passed), "no test ran")
    return tally


def check(bench: Bench) -> str:
    tally = judge_suite(bench, bench.start(suite_command(bench, "tests.json")), "tests.json")
    return f"{len(tally.passed)} tests passed; {len(tally.skipped)} do not apply here and did not run"
