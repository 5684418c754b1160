"""These tests run in the environment that install.sh has made."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
COMMAND = Path(sys.executable).with_name("scalescope")


class FolderTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        self.folder = Path(folder.name)
        os.chdir(self.folder)

    def command(self, *words, status=0, **env):
        done = subprocess.run(
            [COMMAND, *words], env={"HOME": str(self.folder), **env}, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def write_job(self, name, late_us=3000, kernel="gemm"):
        """Four ranks take eight steps. Rank 2 computes for longer, and in step 5 for three times that."""
        folder = self.folder / name
        folder.mkdir()
        for rank in range(4):
            events = []
            start = 1000
            for step in range(8):
                late = late_us * (3 if step == 5 else 1)
                own = 4000 + (late if rank == 2 else 0)
                length = 5000 + late
                events.append(event("user_annotation", f"ProfilerStep#{step}", start, length))
                work = [(kernel, 20, own), ("ncclKernel_AllReduce", 20 + own, length - own - 20)]
                for index, (title, at, duration) in enumerate(work):
                    ids = {"correlation": 1 + 2 * step + index, "device": 0, "stream": 7}
                    events.append(event("cuda_runtime", "cudaLaunchKernel", start + 5 * index, 4, **ids))
                    events.append(event("kernel", title, start + at, duration, **ids))
                start += length
            trace = {"distributedInfo": {"rank": rank, "world_size": 4}, "traceEvents": events}
            (folder / f"rank{rank}.json").write_text(json.dumps(trace))
        return folder


def event(category, name, start, duration, **arguments):
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": 1,
        "tid": 1,
        "ts": start,
        "dur": duration,
        "args": arguments,
    }
