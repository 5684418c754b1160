"""The wheel's command, with nothing in its environment."""

import re
import sys
import zipfile
from pathlib import Path

from rig import COMMAND, FolderTest


class WheelTest(FolderTest):
    def test_it_is_one_small_wheel_for_any_python_with_no_opengl(self):
        [wheel] = Path(sys.prefix).parent.glob("*.whl")
        self.assertTrue(wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl"))
        self.assertLess(wheel.stat().st_size, 60e6)
        names = zipfile.ZipFile(wheel).namelist()
        self.assertIn("scalescope/py.typed", names)
        self.assertEqual(
            [name for name in names if re.search(r"lib(E?GL|OpenGL|LLVM|cublas|nccl)", name)], []
        )

    def test_it_trains_and_explains_with_only_its_own_and_the_systems_libraries(self):
        debug = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(self.folder / "loaded")}
        self.command(
            "run", "data-parallel", "--backend=cpu", "--devices=1", "--set=steps=3", "--out=out", **debug
        )
        self.assertIn("CPU threads", self.command("explain", "out/1-devices-1.scope").stdout)
        self.assertEqual(
            self.command("query", "out", "SELECT count(*) AS n FROM steps").stdout.split(), ["n", "3"]
        )
        [log] = self.folder.glob("loaded.*")
        loaded = re.findall(
            r"calling init: (.*)", log.read_text().rpartition("transferring control: " + sys.executable)[2]
        )
        program_part = loaded[max(index for index, path in enumerate(loaded) if "/ld-linux" in path) :]
        self.assertTrue(any("libdnnl" in path for path in program_part))
        self.assertEqual(
            [path for path in program_part if not path.startswith((sys.prefix, "/lib", "/usr/lib"))], []
        )

    def test_a_recorded_program_gets_its_own_signals_and_library_path(self):
        script = "grep SigIgn /proc/$$/status; echo path=$LD_LIBRARY_PATH; exit 7"
        done = self.command("record", "--", "/bin/sh", "-c", script, status=7, PATH="/usr/bin:/bin")
        sigpipe = 1 << 12
        self.assertEqual(int(re.search(r"SigIgn:\s*(\w+)", done.stdout)[1], 16) & sigpipe, 0)
        self.assertIn("path=\n", done.stdout)

    def test_the_command_is_in_the_environment(self):
        self.assertTrue(COMMAND.is_relative_to(sys.prefix))
        self.assertRegex(self.command("--version").stdout, r"^scalescope \d")
