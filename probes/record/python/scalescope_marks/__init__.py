"""Marks the steps, loader waits, logging and checkpoints of an unmodified training script."""

from . import for_keras, for_pytorch, import_hook


def install() -> None:
    """Imports no framework: each of its modules is patched once the program has imported it."""
    import_hook.install({**for_pytorch.PATCHES, **for_keras.PATCHES})
