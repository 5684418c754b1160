"""Where the programs are, and the environment that they run in."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterable, Mapping


@dataclass
class Machine:
    home: Path  # Holds bin/ and lib/.
    backend: str
    env: dict[str, str]
    gpu: dict[str, Any] = field(default_factory=dict)  # The first, as the doctor describes it.

    @property
    def rehearsal(self) -> bool:
        return self.backend == "cpu"

    def one_gpu(self) -> dict[str, str]:
        """The variable that hides all GPUs but the first."""
        return {"CUDA_VISIBLE_DEVICES": self.env.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}


def with_wheels(env: Mapping[str, str], import_path: Iterable[str]) -> dict[str, str]:
    """Lets the loader find the libraries of NVIDIA's wheels: the very ones that PyTorch loads."""
    folders = [str(lib) for entry in import_path for lib in sorted(Path(entry).glob("nvidia/*/lib"))]
    folders += filter(None, env.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    return {**env, "LD_LIBRARY_PATH": os.pathsep.join(folders)}
