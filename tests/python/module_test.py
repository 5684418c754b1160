"""The Python module, as it is installed."""

import gc
import html
import re
import subprocess
import sys

import nbformat
import scalescope
from nbclient import NotebookClient
from rig import SOURCE, FolderTest

HOSTILE = "x'); DROP TABLE steps; -- \"</script><b>"


class ModuleTest(FolderTest):
    def test_a_report_has_its_verdict_and_findings(self):
        report = scalescope.explain(self.write_job("-job").name, batch=64)
        self.assertEqual(report.verdict, "loss")
        self.assertEqual((report.findings[0].cause, report.findings[0]["culprits"]), ("straggler", [2]))
        self.assertEqual(report.run["global_batch"], 64)
        self.assertIn("A late device keeps the others waiting.", str(report))

    def test_the_tables_add_up_to_the_ledger_and_keep_names_as_they_are(self):
        report = scalescope.explain(sorted(self.write_job("job", kernel=HOSTILE).iterdir()))
        totals = report.table("steps").groupby("rank").sum(numeric_only=True)
        for row in report.run["ledger"]:
            for bucket, ns in row["buckets_ns"].items():
                self.assertEqual(totals[f"{bucket}_ns"][row["rank"]], ns)
        self.assertEqual(list(report.table("kernels")["name"]), [HOSTILE])
        self.assertEqual(report.table("collectives")["wait_ns"].max(), 9_000_000)
        self.assertEqual(len(report.table("slices")), 4 * 8 * 5)

    def test_an_empty_table_has_its_columns(self):
        report = scalescope.run("data-parallel", backend="sim", devices=1)
        self.assertIn("bus_gbs", report.table("collectives").columns)

    def test_a_baseline_is_a_second_run(self):
        report = scalescope.explain(self.write_job("job"), baseline=self.write_job("even", late_us=0))
        self.assertEqual(set(report.table("steps")["run"]), {"job", "even"})

    def test_errors_carry_the_programs_message(self):
        with self.assertRaisesRegex(scalescope.InputError, "missing.json"):
            scalescope.explain("missing.json")
        job = self.write_job("job")
        with self.assertRaisesRegex(
            scalescope.InputError, "^unknown flag '--batsh'; the nearest is '--batch'"
        ):
            scalescope.explain(job, batsh=3)
        with self.assertRaisesRegex(scalescope.Error, "^unknown table 'step'; the nearest is 'steps'"):
            scalescope.explain(job).table("step")
        with self.assertRaisesRegex(scalescope.InputError, "give traces to explain"):
            scalescope.load(job / "rank0.json")

    def test_a_slower_b_is_a_verdict_and_no_error(self):
        change = scalescope.compare(
            self.write_job("before", late_us=0), scalescope.explain(self.write_job("after"))
        )
        self.assertEqual((change.verdict, change.passed), ("slower", False))
        self.assertIn("**New in B:** A late device", change.markdown)
        self.assertIn("B fails", change.html())

    def test_a_plan_lists_its_options(self):
        plan = scalescope.plan(
            "gpt2", hardware="a100-sxm-x8", devices=[1, 8], sequence=512, set={"recompute": "none"}
        )
        self.assertTrue(plan.options[0]["fits"])
        self.assertEqual(set(plan.table()["devices"]), {1, 8})

    def test_a_result_folder_stays_and_a_temporary_one_goes(self):
        scalescope.run("straggler", out="kept", backend="sim", devices=2)
        self.assertEqual(scalescope.load("kept").findings[0].cause, "straggler")
        report = scalescope.run("straggler", backend="sim", devices=2)
        path = report.path
        del report
        gc.collect()
        self.assertFalse(path.exists())

    def test_a_notebook_gets_the_page_in_a_frame(self):
        shown = scalescope.explain(self.write_job("job", kernel=HOSTILE))._repr_html_()
        page = re.fullmatch(r'<iframe sandbox="allow-scripts" [^<>]*srcdoc="([^"<>]*)"></iframe>', shown)[1]
        self.assertIn("Who is late", html.unescape(page))

    def test_only_tables_need_pandas(self):
        script = """
import sys
sys.modules["pandas"] = None
import scalescope
report = scalescope.explain("job")
print(report.rows("SELECT cause FROM findings")[0]["cause"])
report.table("steps")
"""
        self.write_job("job")
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        self.assertEqual(done.stdout, "straggler\n")
        self.assertIn("pip install pandas", done.stderr)

    def test_the_example_notebook_runs(self):
        notebook = nbformat.read(SOURCE / "examples/notebook.ipynb", as_version=4)
        NotebookClient(notebook, timeout=120).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        printed = "".join(output.get("text", "") for output in outputs)
        self.assertRegex(printed, r"loss \[\('straggler', .*\nfaster True\n")
        self.assertEqual(
            sum("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs), 2
        )
