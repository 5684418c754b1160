"""Where the program is, and what it must know of this Python."""

from __future__ import annotations

import os
import sys

PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "scalescope")


def environment() -> dict[str, str]:
    """It names NVIDIA's wheels. LD_LIBRARY_PATH would do that for the recorded jobs too, and change them."""
    folders = (os.path.join(entry, "nvidia") for entry in sys.path if os.path.isabs(entry))
    return {**os.environ, "SCALESCOPE_NVIDIA_WHEELS": os.pathsep.join(filter(os.path.isdir, folders))}
