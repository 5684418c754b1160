"""The outcome of each stage, and the files that hold them."""

from __future__ import annotations

import json
import tarfile
import traceback
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Callable, Literal, Sequence

from gpu_check.stage import Failed, Missed, Skipped

MOST_TRACE_BYTES = 15_000_000
FIXTURES = "kept"  # In a stage's folder.

Verdict = Literal["pass", "fail", "miss", "skip"]


@dataclass(frozen=True)
class Outcome:
    stage: str
    verdict: Verdict
    reason: str
    seconds: float = 0
    figures: dict[str, Any] = field(default_factory=dict)

    def line(self) -> str:
        reason = "".join(symbol if symbol.isprintable() else "?" for symbol in self.reason)
        return f"{self.verdict.upper()}  {self.stage:<11}{self.seconds:3.0f} s  {reason}"


def verdict_of(check: Callable[[], str]) -> tuple[Verdict, str]:
    try:
        return "pass", check()
    except Skipped as reason:
        return "skip", str(reason)
    except Missed as reason:
        return "miss", str(reason)
    except Failed as reason:
        return "fail", str(reason)
    except Exception as error:  # noqa: BLE001 - such as a report that lacks a field; the check goes on
        place = traceback.extract_tb(error.__traceback__)[-1]
        return "fail", f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})"


def exit_status(outcomes: Sequence[Outcome]) -> int:
    verdicts = {outcome.verdict for outcome in outcomes}
    return 1 if "fail" in verdicts else 4 if "miss" in verdicts else 3 if "skip" in verdicts else 0


def summary_line(outcomes: Sequence[Outcome], rehearsal: bool) -> str:
    verdicts = [outcome.verdict for outcome in outcomes]
    words: dict[Verdict, str] = {
        "pass": "passed",
        "fail": "failed",
        "miss": "missed a target",
        "skip": "skipped",
    }
    line = ", ".join(f"{verdicts.count(verdict)} {word}" for verdict, word in words.items())
    return line + (". A rehearsal on CPU threads: it shows nothing about a GPU" if rehearsal else "")


def write_results(out: Path, outcomes: Sequence[Outcome], backend: str) -> None:
    lines = [*(outcome.line() for outcome in outcomes), summary_line(outcomes, backend == "cpu")]
    (out / "summary.txt").write_text("\n".join(lines) + "\n")
    document = {"backend": backend, "stages": [asdict(outcome) for outcome in outcomes]}
    (out / "results.json").write_text(json.dumps(document, indent=1) + "\n")


def pack_fixtures(work: Path, archive: Path) -> None:
    with tarfile.open(archive, "w:gz") as tar:
        for path in sorted(work.glob(f"*/{FIXTURES}/*")):
            tar.add(path, path.name)


def pack_traces(work: Path, archive: Path, most_bytes: int = MOST_TRACE_BYTES) -> int:
    """Packs reports and traces, the smallest first. Returns how many did not fit."""
    files = [
        path
        for path in work.rglob("*")
        if path.suffix in (".json", ".scope") and FIXTURES not in path.relative_to(work).parts
    ]
    files.sort(key=lambda path: path.stat().st_size)
    room = most_bytes
    with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
        for packed, path in enumerate(files):
            room -= path.stat().st_size
            if room < 0:
                return len(files) - packed
            tar.add(path, str(path.relative_to(work)))
    return 0
