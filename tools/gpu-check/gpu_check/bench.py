"""What a stage works with: a folder, a deadline, and ways to run programs."""

from __future__ import annotations

import importlib.util
import json
import shlex
import sys
import threading
import time
from pathlib import Path
from typing import Any, Mapping, Sequence

from gpu_check.machine import Machine
from gpu_check.process import Process
from gpu_check.stage import Skipped, require


class Bench:
    def __init__(self, machine: Machine, folder: Path, limit_s: float) -> None:
        self.machine = machine
        self.folder = folder
        self.figures: dict[str, Any] = {}  # They go into results.json, however the stage ends.
        self._deadline = time.monotonic() + limit_s
        self._processes: list[tuple[str, Process]] = []
        self._lock = threading.Lock()  # A stage's parts may run side by side.
        folder.mkdir()

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def program(self, name: str) -> str:
        return str(self.machine.home / "bin" / name)

    def start(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> Process:
        with self._lock:
            require(self.seconds_left() > 0, "no time was left to run it")
            log = self.folder / f"{len(self._processes)}.log"
            process = Process(command, {**self.machine.env, **(env or {})}, log, self._deadline)
            self._processes.append((shlex.join(command), process))
        return process

    def stop(self) -> None:
        """Ends whatever still runs. Nothing can be started afterwards."""
        with self._lock:
            self._deadline = time.monotonic()
            for _, process in self._processes:
                process.kill()

    def close(self) -> str:
        """Stops, and returns each command with the end of its output."""
        self.stop()
        return "".join(f"$ {line}\n{process.output()[-100_000:]}\n" for line, process in self._processes)

    def read(self, name: str) -> Any:
        return json.loads((self.folder / name).read_text())

    def run_command(self, out: str, scenario: str, options: Mapping[str, object], *flags: str) -> list[str]:
        """`scalescope run`, on the back end being checked unless `flags` name another."""
        backend = [] if "--backend" in flags else ["--backend", self.machine.backend]
        settings = [f"--set={key}={value}" for key, value in options.items()]
        return [self.program("scalescope"), "run", scenario, "--out", out, *backend, *settings, *flags]

    def train(self, out: str, scenario: str, options: Mapping[str, object], *flags: str) -> Any:
        """Trains on one GPU, however many devices `flags` ask for, and returns the report's runs."""
        self.start(self.run_command(out, scenario, options, *flags), self.machine.one_gpu()).succeed()
        return self.read(f"{out}/report.json")["runs"]

    def pytorch_command(self, script: str, *arguments: str) -> list[str]:
        if importlib.util.find_spec("torch") is None:
            raise Skipped(f"{sys.executable} has no PyTorch; PYTHON names another interpreter")
        path = Path(__file__).resolve().parent / "pytorch" / script
        return [sys.executable, str(path), "--device", self.machine.backend, *arguments]
