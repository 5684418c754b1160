"""Each stage's judgement, on made-up programs and figures."""

from __future__ import annotations

import os
from typing import Any

from gpu_check.stage import Failed
from gpu_check.stages import operations, overhead, ranks, record, resnet, sanitizer, scenarios
from rig import MachineTest

SUITE = """
    tests = [{{"name": "Adds", "result": "COMPLETED", **{0}}}, {{"name": "Gates", "result": "SKIPPED"}}]
    document = {{"testsuites": [{{"name": "Ops", "testsuite": tests}}]}}
    pathlib.Path(sys.argv[1].partition(":")[2]).write_text(json.dumps(document))
"""
SANITIZER = """
    print("========= " + {0}[sys.argv[2]], flush=True)
    os.execv(sys.argv[5], sys.argv[5:])
"""
# In an endless run, rank 1 holds a pipe open, and rank 0 goes on once that closes.
RANK = """
    out = pathlib.Path(sys.argv[sys.argv.index("--out") + 1])
    rank = os.environ.get("RANK")
    folder = out / f"rank-{{rank}}" if rank else out
    folder.mkdir(parents=True)
    endless = "--set=summary_every=1" in sys.argv
    if endless and rank == "1":
        pipe = open("{pipe}", "w")
        signal.pause()
    if endless:
        pipe = open("{pipe}")
        (folder / "events.out.tfevents").write_bytes(bytes(10_000))
        pipe.read()
    ledger = [{{"recorded": {{"collective": 4}}}}]
    run = {{"name": "run", "quality": {{"last_batch_loss": {loss} if rank else 2.0}}, "ledger": ledger}}
    (folder / "report.json").write_text(json.dumps({{"runs": [run], "failures": [{{"error": "{error}"}}]}}))
    sys.exit({status} if endless else 0)
"""


def run_of(kernels: int = 9, dropped: int = 0, note: str = "2 devices share 1 GPU") -> Any:
    defects = {"dropped_records": dropped, "kernel_without_launch": 0, "missing_duration": 0}
    facts = {"name": "run", "source": "cuda", "devices": 2, "steps": 10}
    return {**facts, "ledger": [{"recorded": {"kernel": kernels}}], "defects": defects, "notes": [note]}


class StagesTest(MachineTest):
    def test_operations_count_a_skipped_test_apart_and_fail_on_a_crash(self) -> None:
        self.install("cuda_gpu_test", SUITE.format({}))
        self.expect(operations.check, "pass", "1 tests passed; 1 do not apply")
        self.install("cuda_gpu_test", SUITE.format({"failures": ["wrong"]}))
        self.expect(operations.check, "fail", "such as Ops.Adds")
        self.install("cuda_gpu_test", SUITE.format({"result": "SKIPPED"}))
        self.expect(operations.check, "fail", "no test ran")
        self.install("cuda_gpu_test", "sys.exit('illegal address')")
        self.expect(operations.check, "fail", "did not finish: illegal address")

    def test_the_sanitizer_passes_only_on_clean_summaries(self) -> None:
        self.install("cuda_gpu_test", SUITE.format({}))
        clean = {"memcheck": "ERROR SUMMARY: 0 errors", "racecheck": "RACECHECK SUMMARY: 0 hazards displayed"}
        for printed, verdict, reason in (
            ({}, "pass", "racecheck found nothing in 1 tests"),
            ({"racecheck": "RACECHECK SUMMARY: 10 hazards displayed"}, "fail", "10 hazards"),
            ({"memcheck": "Error: process didn't terminate successfully"}, "fail", "no summary"),
            ({"memcheck": "Error: Device not supported."}, "skip", "does not support"),
        ):
            self.install("compute-sanitizer", SANITIZER.format({**clean, **printed}))
            self.expect(sanitizer.check, verdict, reason)

    def test_a_scenario_needs_a_whole_trace_that_says_its_gpu_was_shared(self) -> None:
        scenarios.require_whole(run_of(), "case")
        for run in (run_of(kernels=0), run_of(dropped=3), run_of(note="")):
            self.assertRaises(Failed, scenarios.require_whole, run, "case")

    def test_the_surviving_rank_must_exit_1_and_name_the_other(self) -> None:
        os.mkfifo(self.folder / "pipe")
        sound = {"pipe": self.folder / "pipe", "loss": 2.0001, "error": "rank 1 died", "status": 1}
        faults: list[tuple[dict[str, object], str, str]] = [
            ({}, "pass", "named the killed rank"),
            ({"loss": 2.1}, "fail", "the loss is 2.1"),
            ({"error": "NCCL failed"}, "fail", "did not name rank 1"),
            ({"status": 0}, "fail", "status 0"),
        ]
        for fault, verdict, reason in faults:
            self.install("scalescope", RANK.format(**{**sound, **fault}))
            self.expect(ranks.check, verdict, reason)

    def test_kernel_counts_must_be_equal_and_not_zero(self) -> None:
        profile = {"traceEvents": [{"cat": "kernel"}, {"cat": "gpu_memcpy"}, {"ph": "M"}, {"cat": "kernel"}]}
        self.assertIn("saw 2", record.compare_kernels(run_of(2), record.count_in_profile(profile, "kernel")))
        self.assertRaises(Failed, record.compare_kernels, run_of(2), 3)
        self.assertRaises(Failed, record.compare_kernels, run_of(0), 0)

    def test_pairs_alternate_and_stop_before_the_time_is_up(self) -> None:
        order: list[bool] = []

        def time_step(probe: bool) -> float:
            order.append(probe)
            return 102 if probe else 100

        overheads = overhead.interleave(time_step, lambda: 11 - len(order))
        self.assertEqual(order, [False, True, True, False] * 2)
        self.assertEqual(overhead.judge(overhead.Case("net", {}, 0.01, 1), overheads)[0], False)
        met, text = overhead.judge(overhead.Case("net", {}, 0.05, 1), [*overheads, 0.5])
        self.assertTrue(met)
        self.assertEqual(text, "net +2.00% (5 pairs, +2.0% to +50.0%; target under 5%)")

    def test_tf32_is_compared_from_ampere_on(self) -> None:
        for architecture, precisions in (("sm_75", 1), ("sm_80", 2), ("sm_120", 2)):
            self.machine.gpu = {"architecture": architecture}
            self.assertEqual(len(resnet.precisions_of(self.machine)), precisions)
