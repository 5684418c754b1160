from __future__ import annotations

import contextlib
import io
import json
import os
import tarfile
from functools import partial
from typing import Callable, Sequence
from unittest import mock

from gpu_check.bench import Bench
from gpu_check.machine import with_package
from gpu_check.main import run_stages
from gpu_check.parts import run_parts
from gpu_check.process import Process
from gpu_check.results import FIXTURES, exit_status, pack_traces
from gpu_check.stage import Failed, Missed, Skipped, Stage
from gpu_check.stages import STAGES, doctor
from rig import MachineTest


def ending_in(error: Exception | None) -> Callable[[Bench], str]:
    def check(_: Bench) -> str:
        if error:
            raise error
        return "shown"

    return check


class DriverTest(MachineTest):
    def verdicts(self, *endings: Exception | None, chosen: str = "0123") -> tuple[list[str], int]:
        stages = [Stage(str(index), 60, ending_in(error)) for index, error in enumerate(endings)]
        return self.run_all(stages, chosen)

    def run_all(
        self, stages: Sequence[Stage], chosen: str = "0123", prepare: Callable[[Bench], str] | None = None
    ) -> tuple[list[str], int]:
        with contextlib.redirect_stdout(io.StringIO()):
            status = exit_status(
                run_stages(stages, chosen, self.machine, self.folder, prepare or ending_in(None))
            )
        return self.written_verdicts(), status

    def written_verdicts(self) -> list[str]:
        return [
            stage["verdict"] for stage in json.loads((self.folder / "results.json").read_text())["stages"]
        ]

    def test_only_passing_every_stage_exits_0(self) -> None:
        self.assertEqual(self.verdicts(None, None), (["pass", "pass"], 0))
        self.assertEqual(self.verdicts(None, Skipped("no")), (["pass", "skip"], 3))
        self.assertEqual(self.verdicts(None, None, None, chosen="2"), (["pass", "skip", "pass"], 3))

    def test_a_failure_stops_only_its_stage(self) -> None:
        self.assertEqual(
            self.verdicts(None, Failed("no"), KeyError(), None), (["pass", "fail", "fail", "pass"], 1)
        )
        self.assertEqual(self.verdicts(Failed("no"), None), (["fail", "pass"], 1))

    def test_a_missed_target_is_told_from_a_fault(self) -> None:
        self.assertEqual(self.verdicts(None, Missed("slow"), Skipped("no")), (["pass", "miss", "skip"], 4))
        self.assertIn("0 failed, 1 missed a target", (self.folder / "summary.txt").read_text())
        self.assertEqual(self.verdicts(Missed("slow"), Failed("no")), (["miss", "fail"], 1))

    def test_the_rest_is_skipped_only_if_the_back_end_does_not_load(self) -> None:
        for script, limit_s, later in (
            ("signal.pause()", 0.1, "pass"),
            ("sys.exit('a copy failed')", 60, "pass"),
            ("print('the cuda back end cannot run: no driver'); sys.exit(2)", 60, "skip"),
        ):
            self.install("scalescope", script)
            stages = [Stage("0", limit_s, doctor.check), Stage("1", 60, ending_in(None))]
            self.assertEqual(self.run_all(stages), (["fail", later], 1))

    def test_unused_time_is_handed_on_and_the_warm_up_costs_none(self) -> None:
        now = [0.0]
        limits: list[float] = []

        def taking(seconds: float) -> Callable[[Bench], str]:
            def check(bench: Bench) -> str:
                limits.append(bench.seconds_left())
                now[0] += seconds
                return "shown"

            return check

        stages = [Stage(str(index), 10, taking(seconds)) for index, seconds in enumerate((4, 0, 99, 0))]
        with mock.patch("time.monotonic", lambda: now[0]):
            self.run_all(stages, "23", prepare=taking(100))
        self.assertEqual(limits[1:], [20, 26, 10])

    def test_all_parts_run_and_a_skipped_one_is_no_pass(self) -> None:
        def of_parts(*endings: Exception | None) -> Callable[[Bench], str]:
            def check(bench: Bench) -> str:
                parts = {
                    f"part {index}": partial(ending_in(error), bench) for index, error in enumerate(endings)
                }
                return str(run_parts(bench, parts, 2))

            return check

        self.expect(of_parts(None, None), "pass", "'part 1': 'shown'")
        self.expect(of_parts(Skipped("no GPU"), None), "skip", "1 of 2 parts passed; part 0: no GPU")
        self.expect(of_parts(Failed("a"), Skipped("b"), KeyError("c")), "fail", "part 0: a; part 2: KeyError")

    def test_fixtures_come_back_from_a_stage_that_fails(self) -> None:
        def check(bench: Bench) -> str:
            (bench.folder / FIXTURES / "case").mkdir(parents=True)
            (bench.folder / FIXTURES / "case" / "trace.scope").write_bytes(b"trace")
            raise Failed("misnamed")

        self.run_all([Stage("0", 60, check)])
        with tarfile.open(self.folder / "fixtures.tar.gz") as archive:
            self.assertEqual(archive.getnames(), ["case", "case/trace.scope"])

    def test_a_stopped_check_leaves_what_it_had(self) -> None:
        def interrupt(_: Bench) -> str:
            raise KeyboardInterrupt

        with self.assertRaises(KeyboardInterrupt):
            self.run_all([Stage("0", 60, ending_in(None)), Stage("1", 60, interrupt)])
        self.assertEqual(self.written_verdicts(), ["pass", "skip"])

    def test_a_program_that_hangs_is_killed_at_the_limit(self) -> None:
        self.install("hang", "signal.pause()")
        started: list[Process] = []

        def check(bench: Bench) -> str:
            started.append(bench.start([bench.program("hang")]))
            started[0].succeed()
            return "ended"

        self.assertIn("still running at the time limit", self.outcome_of(check, limit_s=0.1).reason)
        self.assertFalse(started[0].running())

    def test_the_limits_fit_in_eight_minutes(self) -> None:
        self.assertLessEqual(sum(stage.share_s for stage in STAGES), 8 * 60 - 20)

    def test_the_installed_package_comes_before_any_other(self) -> None:
        env = with_package({"PYTHONPATH": "/other"}, self.folder)
        self.assertEqual(env["PYTHONPATH"].split(os.pathsep), [str(self.folder), "/other"])

    def test_the_largest_traces_are_left_out(self) -> None:
        for name, size in (("large.scope", 900), ("small.scope", 100), ("report.json", 200), ("0.log", 1)):
            (self.folder / name).write_bytes(bytes(size))
        self.assertEqual(pack_traces(self.folder, self.folder / "traces.tar.gz", 1000), 1)
        with tarfile.open(self.folder / "traces.tar.gz") as archive:
            self.assertEqual(archive.getnames(), ["small.scope", "report.json"])
