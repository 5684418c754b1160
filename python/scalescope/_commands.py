"""A function for each command that gives a result."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from scalescope._program import InputError, PathLike, call, flags_for, whole_paths
from scalescope._results import Comparison, Folder, Plan, Report


def explain(
    paths: PathLike | Iterable[PathLike],
    baseline: PathLike | Iterable[PathLike] | None = None,
    **flags: object,
) -> Report:
    """Explains the ranks of one run, as files or a folder. `baseline` is the same job on fewer devices."""
    folder = Folder()
    report = folder.path / "explained.json"
    flags.update(json=report, baseline=None if baseline is None else whole_paths(baseline))
    return Report(report, call(["explain", *flags_for(flags), "--", *whole_paths(paths)]), folder)


def load(path: PathLike) -> Report:
    """Opens a result folder of `run`, `record` or `scale`, or a report that was saved as JSON."""
    [report] = map(Path, whole_paths(path))
    report = report / "report.json" if report.is_dir() else report
    call(["query", "--json", "-", str(report), "SELECT 1"])  # The program says what is wrong with a file.
    try:
        stored = json.loads(report.read_bytes())
        summary = stored["runs"][stored.get("lead", 0)].get("summary", [])
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{report} is no report with a finished run; give traces to explain()") from None
    return Report(report, "\n".join(summary), None)


def run(scenario: PathLike, out: PathLike | None = None, **flags: object) -> Report:
    """Trains or simulates a scenario. With no `out`, its traces last as long as the report does."""
    folder = Folder() if out is None else None
    results = folder.path / "results" if folder else Path(*whole_paths(out or ""))
    text = call(["run", *flags_for({**flags, "out": results}), "--", str(scenario)])
    return Report(results / "report.json", text, folder)


def compare(a: PathLike | Report, b: PathLike | Report, **flags: object) -> Comparison:
    """Is B slower than A? Each is a report, a result folder or a trace."""
    folder = Folder()
    saved = folder.path / "comparison.json"
    flags.update(json=saved, html=saved.with_suffix(".html"), markdown=saved.with_suffix(".md"))
    sides = whole_paths(side.path if isinstance(side, Report) else side for side in (a, b))
    return Comparison(call(["compare", *flags_for(flags), "--", *sides], result=saved), folder)


def plan(model: PathLike, **flags: object) -> Plan:
    """Will a language model fit, and how fast? `model` is a shipped name or a Hugging Face config.json."""
    folder = Folder()
    saved = folder.path / "plan.json"
    return Plan(
        saved, call(["plan", *flags_for({**flags, "json": saved}), "--", str(model)], result=saved), folder
    )
