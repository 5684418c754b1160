"""A made-up machine, whose programs are small scripts."""

from __future__ import annotations

import io
import os
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path
from typing import Callable

from gpu_check.bench import Bench
from gpu_check.machine import Machine
from gpu_check.main import run_stage
from gpu_check.results import Outcome
from gpu_check.stage import Stage


class MachineTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "bin").mkdir()
        self.machine = Machine(self.folder, "cuda", {**os.environ, "PATH": str(self.folder / "bin")})

    def install(self, program: str, script: str) -> None:
        path = self.folder / ("scalescope/bin" if program.endswith("_test") else "bin") / program
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            f"#!{sys.executable}\nimport json, os, pathlib, signal, sys\n{textwrap.dedent(script)}"
        )
        path.chmod(0o755)

    def outcome_of(self, check: Callable[[Bench], str], limit_s: float = 60) -> Outcome:
        work = Path(tempfile.mkdtemp(dir=self.folder))
        return run_stage(Stage("stage", limit_s, check), limit_s, self.machine, work, io.StringIO())

    def expect(self, check: Callable[[Bench], str], verdict: str, reason: str) -> None:
        outcome = self.outcome_of(check)
        self.assertIn(reason, outcome.reason)
        self.assertEqual(outcome.verdict, verdict)
