"""``python -m kgcomplete``."""

import sys

from .cli import run_process

if __name__ == "__main__":
    sys.exit(run_process())
