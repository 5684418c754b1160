"""The outcome of each stage, and the four files that hold them."""

from __future__ import annotations

import json
import tarfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Sequence

MOST_TRACE_BYTES = 15_000_000


@dataclass(frozen=True)
class Outcome:
    stage: str
    verdict: Literal["pass", "fail", "skip"]
    reason: str
    seconds: float = 0
    figures: dict[str, Any] = field(default_factory=dict)

    def line(self) -> str:
        reason = "".join(symbol if symbol.isprintable() else "?" for symbol in self.reason)
        return f"{self.verdict.upper()}  {self.stage:<11}{self.seconds:3.0f} s  {reason}"


def exit_status(outcomes: Sequence[Outcome]) -> int:
    verdicts = {outcome.verdict for outcome in outcomes}
    return 1 if "fail" in verdicts else 3 if "skip" in verdicts else 0


def summary_line(outcomes: Sequence[Outcome], rehearsal: bool) -> str:
    verdicts = [outcome.verdict for outcome in outcomes]
    line = (
        f"{verdicts.count('pass')} passed, {verdicts.count('fail')} failed, {verdicts.count('skip')} skipped"
    )
    return line + (". A rehearsal on CPU threads: it shows nothing about a GPU" if rehearsal else "")


def write_results(out: Path, outcomes: Sequence[Outcome], backend: str) -> None:
    lines = [*(outcome.line() for outcome in outcomes), summary_line(outcomes, backend == "cpu")]
    (out / "summary.txt").write_text("\n".join(lines) + "\n")
    document = {"backend": backend, "stages": [asdict(outcome) for outcome in outcomes]}
    (out / "results.json").write_text(json.dumps(document, indent=1) + "\n")


def pack_traces(work: Path, archive: Path, most_bytes: int = MOST_TRACE_BYTES) -> int:
    """Packs reports and traces, the smallest first. Returns how many did not fit."""
    files = [path for path in work.rglob("*") if path.suffix in (".json", ".scope")]
    files.sort(key=lambda path: path.stat().st_size)
    room = most_bytes
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        for packed, path in enumerate(files):
            room -= path.stat().st_size
            if room < 0:
                return len(files) - packed
            tar.add(path, str(path.relative_to(work)))
    return 0
