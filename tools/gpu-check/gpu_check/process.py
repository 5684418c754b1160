"""Programs that a stage starts. None outlives it, and neither do their children."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Mapping, Sequence

from gpu_check.stage import Failed, require


class Process:
    def __init__(self, command: Sequence[str], env: Mapping[str, str], log: Path, deadline: float) -> None:
        self._name = Path(command[0]).name
        self._log = log
        self._deadline = deadline
        with log.open("wb") as output:
            self._child = subprocess.Popen(
                command,
                env=env,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def running(self) -> bool:
        return self._child.poll() is None

    def wait(self) -> int:
        """The exit status, or minus the signal. Fails the stage at its deadline."""
        try:
            return self._child.wait(max(0.0, self._deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            raise Failed(f"{self._name} was still running at the time limit: {self.last_line()}") from None

    def succeed(self) -> None:
        status = self.wait()
        require(status == 0, f"{self._name} ended with status {status}: {self.last_line()}")

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
        # A process that is stuck in the driver does not die, and must not hold the check up.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(1)

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def last_line(self) -> str:
        return self.output().strip().rpartition("\n")[2][:300] or "it printed nothing"
