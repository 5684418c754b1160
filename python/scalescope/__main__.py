"""The `scalescope` command: this process becomes the program."""

import os
import signal
import sys

from scalescope._launch import PROGRAM, environment


def main() -> None:
    # Python ignores these, and the program and the jobs that it records would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execve(PROGRAM, [PROGRAM, *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
