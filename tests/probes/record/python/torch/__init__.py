"""A fake with the modules and names of PyTorch that the marks rely on."""

from . import cuda as cuda
from .serialization import save as save

gradients = True


def is_grad_enabled() -> bool:
    return gradients
