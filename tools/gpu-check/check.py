"""Checks scalescope on a real GPU. docs/reference/gpu-check.md describes the stages."""

import sys

from gpu_check.main import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
