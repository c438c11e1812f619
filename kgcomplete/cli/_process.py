"""The command as a process of its own, where it may change the interpreter's global settings."""

import gc
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ._arguments import MODEL_SUFFIXES, make_parser
from ._main import run_command

# Commands that, on a saved model, take less time than the imports and load no text model.
_QUERY_COMMANDS = ("complete", "evaluate", "explain")
# scikit-learn imports these packages for code that no prediction runs.
_DEFERRED_PACKAGES = (
    "rich",
    "scipy.optimize",
    "scipy.spatial",
    "scipy.stats",
    "sklearn.metrics",
    "sklearn.model_selection",
    "sklearn.preprocessing",
)
_GC_THRESHOLD = 1_000_000


def run_process() -> int:
    """Run the command with the process's arguments, and return its exit code."""
    arguments = make_parser().parse_args()
    if not _is_query_of_saved_model(arguments):
        return run_command(arguments)
    gc.set_threshold(_GC_THRESHOLD)  # imports allocate many objects and little garbage
    sys.set_lazy_imports_filter(_is_deferred)
    sys.set_lazy_imports("all")
    try:
        return run_command(arguments)
    finally:
        # The collections at exit would visit every object of every library. A fit must not skip
        # them: it imports Triton, which would then report its objects as leaked.
        gc.freeze()


def _is_query_of_saved_model(arguments: Namespace) -> bool:
    is_query = arguments.command in _QUERY_COMMANDS
    return is_query and Path(arguments.files[0]).suffix in MODEL_SUFFIXES


def _is_deferred(importer: str | None, module: str, fromlist: Sequence[str] | None) -> bool:
    """Return whether an import statement of ``importer`` waits for the first use of its names."""
    library = (importer or "").partition(".")[0]
    if library in ("sklearn", "skorch"):
        names = [module, *(f"{module}.{name}" for name in fromlist or ())]
        return any(
            name.startswith(package) and not str(importer).startswith(package)
            for name in names
            for package in _DEFERRED_PACKAGES
        )
    # torch's shape functions are for torch.compile and the "meta" device.
    return library == "kgcomplete" or (importer, fromlist) == ("torch", ("_meta_registrations",))
