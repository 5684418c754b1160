"""Why are N GPUs not N times faster, and what should you change?

A thin way to the `scalescope` program. Each function runs one of its commands, and takes that command's flags
as keywords: `step_time="33ms"` is `--step-time 33ms`.
"""

from scalescope._commands import compare, explain, load, plan, run
from scalescope._program import Error, InputError, RunError
from scalescope._results import Comparison, Finding, Plan, Report

__all__ = [
    "Comparison",
    "Error",
    "Finding",
    "InputError",
    "Plan",
    "Report",
    "RunError",
    "compare",
    "explain",
    "load",
    "plan",
    "run",
]
