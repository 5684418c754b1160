"""Where the programs are, and the environment that they run in."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Mapping


@dataclass
class Machine:
    home: Path  # Where the wheel is installed, with its command in bin/.
    backend: str
    env: dict[str, str]
    gpu: dict[str, Any] = field(default_factory=dict)  # The first, as the doctor describes it.
    backend_missing: bool = False  # The doctor has found that it does not load.

    @property
    def rehearsal(self) -> bool:
        return self.backend == "cpu"

    def one_gpu(self) -> dict[str, str]:
        """The variable that hides all GPUs but the first."""
        return {"CUDA_VISIBLE_DEVICES": self.env.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]}

    def ranks_on_one_gpu(self) -> dict[str, str]:
        """With an NCCL_HOSTID for each, NCCL takes two ranks on one GPU for hosts that meet on loopback."""
        return {
            **self.one_gpu(),
            "NCCL_NET": "Socket",
            "NCCL_SOCKET_IFNAME": "lo",
            "NCCL_P2P_DISABLE": "1",
            "NCCL_SHM_DISABLE": "1",
            "NCCL_DEBUG": "WARN",
            "GLOO_SOCKET_IFNAME": "lo",
        }


def with_package(env: Mapping[str, str], home: Path) -> dict[str, str]:
    """Lets Python find the package that pip has put into `home`."""
    return {**env, "PYTHONPATH": os.pathsep.join(filter(None, [str(home), env.get("PYTHONPATH")]))}
