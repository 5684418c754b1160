"""What the stages ask of a run in a report."""

from __future__ import annotations

import math
from typing import Any, Collection

from gpu_check.stage import require

# Every size is stated, since a scenario has larger ones for a GPU than for the cpu back end.
CONTROL = {"model.width": 32, "global_batch": 64, "steps": 3, "warmup_steps": 1, "precision": "fp32"}


def require_same_loss(run: Any, reference: Any, tolerance: float = 1e-3) -> None:
    loss, expected = (each["quality"]["last_batch_loss"] for each in (run, reference))
    require(
        math.isclose(loss, expected, rel_tol=tolerance), f"{run['name']}: the loss is {loss}, not {expected}"
    )


def require_no_defects(run: Any, but: Collection[str] = ()) -> None:
    """The probe's checks of its own times and launches are among the defects."""
    found = [f"{count} x {name}" for name, count in run["defects"].items() if count and name not in but]
    require(not found, f"{run['name']}: {', '.join(found)}")


def recorded(run: Any, kind: str) -> int:
    return sum(row["recorded"][kind] for row in run["ledger"])
