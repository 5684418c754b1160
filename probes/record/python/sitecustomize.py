"""Python runs this at start-up, because `scalescope record` puts its folder first on PYTHONPATH.

It arranges for training to be marked, and then runs the sitecustomize that it hides, if any.
"""

import os
import sys


def _install_marks() -> None:
    # A launcher may start the system's own Python, however old.
    if sys.version_info[:2] >= (3, 8):
        import scalescope_marks

        scalescope_marks.install()


def _run_hidden_sitecustomize() -> None:
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


try:
    _install_marks()
finally:
    _here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
    _run_hidden_sitecustomize()
