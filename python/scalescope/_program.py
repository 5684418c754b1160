"""Runs the program, and turns its failures into exceptions."""

from __future__ import annotations

import os
import subprocess
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Union

from scalescope._launch import PROGRAM, environment

PathLike = Union[str, "os.PathLike[str]"]
BAD_INPUT = 2
PREFIX = "scalescope: "


class Error(Exception):
    """Its text is the program's message."""


class InputError(Error, ValueError):
    """Bad usage or input: exit status 2."""


class RunError(Error, RuntimeError):
    """Valid work failed: any other status."""


def flags_for(options: Mapping[str, object]) -> list[str]:
    """True is a bare flag, None or False is none, a list repeats it, and a dict is KEY=VALUE pairs."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, Mapping):
            flags += [f"{flag}={key}={text_of(each)}" for key, each in value.items()]
        elif value is not None and value is not False:
            flags += [f"{flag}={text_of(each)}" for each in listed(value)]
    return flags


def listed(value: object) -> list[object]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return ",".join(map(text_of, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def whole_paths(paths: PathLike | Iterable[PathLike]) -> list[str]:
    """So that none passes for a flag, and a result still finds them after a change of directory."""
    return [os.path.abspath(os.path.expanduser(text_of(path))) for path in listed(paths)]


def call(words: Sequence[str], result: PathLike | None = None, warn: bool = False) -> str:
    """Returns standard output. Status 1 is a verdict, and no error, if `result` was written."""
    done = subprocess.run(
        [PROGRAM, *words],
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    # Progress may come before the message.
    _, told, message = ("\n" + done.stderr).rpartition("\n" + PREFIX)
    if done.returncode == BAD_INPUT:
        raise InputError(message.strip())
    if done.returncode != 0 and not (done.returncode == 1 and result and os.path.exists(result)):
        raise RunError(
            (message if told else done.stdout).strip() or f"it ended with status {done.returncode}"
        )
    if warn and told:
        warnings.warn(message.strip(), stacklevel=3)
    return done.stdout
