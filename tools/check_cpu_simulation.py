#!/usr/bin/env python3
"""Compares sim, on this machine's profile from doctor, with each headline scenario's two-device cpu step."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SCENARIOS = {
    "small-batch": [],
    "summary-overhead": [],
    "cpu-embedding": ["--set", "model.rows=100000"],
    "tower-alternation": [],
}


def call(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)}\n{result.stderr}")
    return result.stdout


def runs_of(command: list[str]) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(call([*command, "--out", folder, "--json", "-"]))["runs"]


def print_scenario(run: list[str], name: str, profile: str, repeats: int) -> None:
    one, two = runs_of([*run, "--backend", "cpu", "--devices", "1,2", "--repeat", str(repeats)])
    measured, means = two["step_ns"]["mean"], two["step_ns"]["repeat_means"]
    cells = [name, f"{measured / 1e6:.1f} ({min(means) / 1e6:.1f} to {max(means) / 1e6:.1f})"]
    for anchor in ([], ["--anchor", str(one["samples_per_s"])]):
        try:
            simulated = runs_of([*run, "--backend", "sim", "--hardware", profile, "--devices", "2", *anchor])
        except SystemExit as refusal:
            if "out of reach" not in str(refusal):
                raise
            cells.append("the anchor is out of reach")
            continue
        step = simulated[0]["step_ns"]["mean"]
        cells.append(f"{step / 1e6:.1f} ({step / measured - 1:+.0%})")
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--program", default=str(Path(__file__).resolve().parent.parent / "build/bin/scalescope")
    )
    parser.add_argument("--repeat", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        profile = f"{folder}/cpu.json"
        call([arguments.program, "doctor", "--backend", "cpu", "--out", profile])
        print("| Scenario | Measured, ms (its repeats) | Simulated | Anchored on one device |")
        print("|---|---|---|---|")
        for name, options in SCENARIOS.items():
            print_scenario([arguments.program, "run", name, *options], name, profile, arguments.repeat)


if __name__ == "__main__":
    main()
