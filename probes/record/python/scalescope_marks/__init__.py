"""Marks the steps, loader waits, logging and checkpoints of an unmodified training script."""

from . import cupti, for_keras, for_pytorch, import_hook, updates


def install() -> None:
    """Imports no framework: each of its modules is patched once the program has imported it."""
    cupti.name_own_libraries()
    import_hook.install({**for_pytorch.PATCHES, **updates.PATCHES, **for_keras.PATCHES, **cupti.PATCHES})
