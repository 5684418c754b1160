"""Shares CUPTI with the program: one copy of the library serves both, and its own profiler comes first."""

from __future__ import annotations

import os
import sys

from .recorder import library, wrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .import_hook import Patch

# Under site-packages, as the wheels of CUDA 13, of CUDA 12 and of PyTorch itself lay them out.
_WHEEL_FOLDERS = ("nvidia/cu13/lib", "nvidia/cuda_cupti/lib", "torch/lib")


def name_own_libraries() -> None:
    """If CUDA starts before the framework is imported, the system's CUPTI would take the place of these."""
    folders = [os.path.join(entry, folder) for entry in sys.path for folder in _WHEEL_FOLDERS]
    folders.append(os.path.join(sys.prefix, "lib"))
    paths = (os.path.join(folder, f"libcupti.so.{major}") for folder in folders for major in (13, 12))
    os.putenv(
        "SCALESCOPE_RECORD_CUPTI", ":".join(os.path.abspath(path) for path in paths if os.path.exists(path))
    )


def _yield_before(
    owner: Any, attribute: str, profiler: str, wants_cupti: Callable[..., bool] = lambda *_: True
) -> None:
    def start(original: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        if wants_cupti(*arguments):
            library.call("scalescope_yield_to", profiler.encode())
        return original(*arguments, **keywords)

    wrap(owner, attribute, start)


def _traces_cuda(profile: object, *_: object) -> bool:
    return getattr(profile, "use_device", None) == "cuda" or bool(getattr(profile, "use_cuda", False))


PATCHES: dict[str, Patch] = {
    "torch.autograd.profiler": lambda module: _yield_before(
        module.profile, "_prepare_trace", "torch.profiler", _traces_cuda
    ),
    # torch.profiler's other back end, for which the one above names no device.
    "torch.profiler._cuspy.core": lambda module: _yield_before(
        module.Cuspy, "_subscribe_locked", "torch.profiler"
    ),
    "jax._src.profiler": lambda module: _yield_before(module, "start_trace", "JAX's profiler"),
    "tensorflow.python.profiler.profiler_v2": lambda module: _yield_before(
        module, "start", "TensorFlow's profiler"
    ),
}
