"""What the commands return. Each prints as the terminal's text, and shows its page in a notebook."""

from __future__ import annotations

import html
import json
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import TYPE_CHECKING, Any, Dict

from scalescope._program import InputError, call

if TYPE_CHECKING:
    import pandas  # type: ignore[import-untyped, import-not-found, unused-ignore]


class Folder:
    """A temporary folder that lasts as long as the result that holds it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="scalescope-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def data_frame(rows: list[dict[str, Any]], columns: list[str] | None = None) -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("tables need pandas: pip install pandas. Report.rows() works without it") from error
    return pandas.json_normalize(rows) if columns is None else pandas.DataFrame(rows, columns=columns)


class Result:
    def __init__(self, path: Path, text: str, folder: Folder | None) -> None:
        self.path = path
        self.text = text
        self.json: dict[str, Any] = json.loads(path.read_bytes())
        self._folder = folder

    def html(self) -> str:
        """One self-contained page."""
        return call(["export", str(self.path), "--html", "-"])

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        # In a frame, the page's style and script cannot touch the notebook.
        style = "width:100%;height:900px;border:0;resize:vertical"
        return (
            f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'
        )


class Finding(Dict[str, Any]):
    """A finding as the report's JSON has it. Its fields are attributes too."""

    cause: str
    title: str
    culprits: list[int]
    lost_ns_per_step: int
    share: float
    advice: str
    where: list[dict[str, Any]]
    alternatives: list[str]
    figures: dict[str, float]
    speedup_if_removed: float | None

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        vars(self).update(fields)


class Report(Result):
    """Its verdict and findings are those of the run that the summary explains."""

    def __init__(self, path: Path, text: str, folder: Folder | None) -> None:
        super().__init__(path, text, folder)
        if not self.json.get("runs") or not self.json["schema"].startswith("scalescope.report/"):
            raise InputError(f"this holds no run, so it has no report. The program says:\n{text}")
        self.runs: list[dict[str, Any]] = self.json["runs"]
        self.run = self.runs[self.json.get("lead", 0)]
        self.verdict: str = self.run["verdict"]
        self.findings = [Finding(each) for each in self.run["findings"]]

    def rows(self, sql: str) -> list[dict[str, Any]]:
        """The result of one SELECT, with no need of pandas."""
        rows: list[dict[str, Any]] = json.loads(
            call(["query", "--json", "-", "--", str(self.path), sql], warn=True)
        )
        return rows

    def query(self, sql: str) -> pandas.DataFrame:
        rows = self.rows(sql)
        return data_frame(rows, list(rows[0]) if rows else [])

    def table(self, name: str) -> pandas.DataFrame:
        """runs, devices, findings, steps, kernels, collectives or slices."""
        quoted = '"' + name.replace('"', '""') + '"'
        rows = self.rows(f"SELECT * FROM {quoted}")
        columns = rows[0] if rows else [each["name"] for each in self.rows(f"PRAGMA table_info({quoted})")]
        return data_frame(rows, list(columns))


class Comparison(Result):
    """A B that fails the gate is no exception: `passed` is then False."""

    def __init__(self, text: str, folder: Folder) -> None:
        super().__init__(folder.path / "comparison.json", text, folder)
        self.verdict: str = self.json["verdict"]
        self.passed: bool = self.json["passed"]
        self.failed_because: list[str] = self.json["failed_because"]
        self.pairs: list[dict[str, Any]] = self.json["pairs"]
        self.markdown = self.path.with_suffix(".md").read_text(encoding="utf-8")

    def html(self) -> str:
        return self.path.with_suffix(".html").read_text(encoding="utf-8")


class Plan(Result):
    @property
    def options(self) -> list[dict[str, Any]]:
        """The best first."""
        return list(self.json["options"])

    def table(self) -> pandas.DataFrame:
        return data_frame(self.options)
