"""The ``kgcomplete`` command."""

from ._main import main
from ._process import run_process
