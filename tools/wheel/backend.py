"""The build back end that pip calls for a checkout or a git URL."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    # pip's own paths would hide the packages of the Python that ./dev installs.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env.setdefault("SCALESCOPE_CUDA", "AUTO")  # The wheel is for this machine.
    subprocess.run([ROOT / "dev", "wheel"], env=env, check=True)
    [wheel] = ROOT.glob("build/scalescope-*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name
