from __future__ import annotations

import contextlib
import io
import json
import os
import tarfile
from typing import Callable

from gpu_check.bench import Bench
from gpu_check.machine import with_wheels
from gpu_check.main import run_stages
from gpu_check.process import Process
from gpu_check.results import exit_status, pack_traces
from gpu_check.stage import Failed, Skipped, Stage
from gpu_check.stages import STAGES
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
        with contextlib.redirect_stdout(io.StringIO()):
            status = exit_status(run_stages(stages, chosen, self.machine, self.folder))
        return self.written_verdicts(), status

    def written_verdicts(self) -> list[str]:
        return [
            stage["verdict"] for stage in json.loads((self.folder / "results.json").read_text())["stages"]
        ]

    def test_only_passing_every_stage_exits_0(self) -> None:
        self.assertEqual(self.verdicts(None, None), (["pass", "pass"], 0))
        self.assertEqual(self.verdicts(None, Skipped("no")), (["pass", "skip"], 3))
        self.assertEqual(self.verdicts(None, None, None, chosen="2"), (["pass", "skip", "pass"], 3))

    def test_a_failure_stops_only_its_stage_unless_it_is_the_first(self) -> None:
        self.assertEqual(
            self.verdicts(None, Failed("no"), KeyError(), None), (["pass", "fail", "fail", "pass"], 1)
        )
        self.assertEqual(self.verdicts(Failed("no"), None), (["fail", "skip"], 1))

    def test_a_stopped_check_leaves_what_it_had(self) -> None:
        def interrupt(_: Bench) -> str:
            raise KeyboardInterrupt

        with self.assertRaises(KeyboardInterrupt), contextlib.redirect_stdout(io.StringIO()):
            run_stages(
                [Stage("0", 60, ending_in(None)), Stage("1", 60, interrupt)], "01", self.machine, self.folder
            )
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
        self.assertLessEqual(sum(stage.limit_s for stage in STAGES), 8 * 60 - 20)

    def test_the_wheels_come_before_other_libraries(self) -> None:
        wheels = [self.folder / "nvidia" / name / "lib" for name in ("cu13", "cudnn")]
        for wheel in wheels:
            wheel.mkdir(parents=True)
        env = with_wheels({"LD_LIBRARY_PATH": "/driver:"}, [str(self.folder), str(self.folder / "missing")])
        self.assertEqual(env["LD_LIBRARY_PATH"].split(os.pathsep), [*map(str, wheels), "/driver"])

    def test_the_largest_traces_are_left_out(self) -> None:
        for name, size in (("large.scope", 900), ("small.scope", 100), ("report.json", 200), ("0.log", 1)):
            (self.folder / name).write_bytes(bytes(size))
        self.assertEqual(pack_traces(self.folder, self.folder / "traces.tar.gz", 1000), 1)
        with tarfile.open(self.folder / "traces.tar.gz") as archive:
            self.assertEqual(archive.getnames(), ["small.scope", "report.json"])
