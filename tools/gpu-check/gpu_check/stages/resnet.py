"""The step of ResNet-50 against eager PyTorch, at each precision that the GPU has."""

from __future__ import annotations

from typing import Mapping

from gpu_check.bench import Bench
from gpu_check.machine import Machine
from gpu_check.stage import require

FIRST_WITH_TF32 = 80


def job_for(machine: Machine) -> dict[str, object]:
    batch, side, steps = (2, 32, 2) if machine.rehearsal else (64, 224, 12)
    return {
        "model": "resnet50",
        "model.side": side,
        "batch_per_device": batch,
        "dataset_size": 4 * batch,
        "steps": steps,
        "warmup_steps": 3,
    }


def step_ms(bench: Bench, out: str, options: Mapping[str, object], probe: bool) -> float:
    probe = probe or bench.machine.rehearsal  # Without it the cpu back end times no step.
    run = bench.train(out, "data-parallel", options, "--devices", "1", "--probe", "on" if probe else "off")[0]
    # Without CUPTI a run goes on untraced, which would make the probe look free.
    require(
        not probe or run["ledger"][0]["recorded"]["kernel"] > 0, "the probe was on, but recorded no kernel"
    )
    return float(run["step_ns"]["median"]) / 1e6


def precisions_of(machine: Machine) -> list[str]:
    capability = int(machine.gpu.get("architecture", "sm_0")[len("sm_") :])
    return ["fp32", "tf32"] if capability >= FIRST_WITH_TF32 else ["fp32"]


def check(bench: Bench) -> str:
    job = job_for(bench.machine)
    precisions = precisions_of(bench.machine)
    sizes = [f"--batch={job['batch_per_device']}", f"--side={job['model.side']}", f"--steps={job['steps']}"]
    command = bench.pytorch_command("resnet50.py", *sizes, "--out", "pytorch.json", *precisions)
    ours = {name: step_ms(bench, name, {**job, "precision": name}, probe=False) for name in precisions}
    bench.figures.update(options=job, scalescope_ms=ours)
    bench.start(command, bench.machine.one_gpu()).succeed()
    theirs = bench.figures["pytorch_ms"] = bench.read("pytorch.json")
    shown = "; ".join(
        f"{name}: {ours[name]:.1f} ms a step, PyTorch {theirs[name]:.1f}" for name in precisions
    )
    require(all(ours[name] <= theirs[name] for name in precisions), f"slower than eager PyTorch. {shown}")
    return shown
