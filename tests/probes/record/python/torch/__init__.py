"""A fake with the modules and names of PyTorch that the marks rely on."""

from .serialization import save as save
