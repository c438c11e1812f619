"""Progress bars."""

import sys
from contextvars import ContextVar, Token
from typing import Any

from tqdm.auto import tqdm

_HIDDEN = ContextVar("hidden", default=False)


def hidden_progress(hidden: bool) -> Token[bool]:
    """Return a context manager in which ``hidden=True`` overrides every model's ``verbose``."""
    return _HIDDEN.set(hidden)


def progress_bar(
    description: str, total: int | None, unit: str, verbose: int, delay: float = 1
) -> Any:
    """Return a bar on stderr, which shows once the work has taken ``delay`` seconds."""
    interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        smoothing=0.05,
        disable=not verbose or _HIDDEN.get(),
        delay=delay,
        mininterval=0.1 if interactive else 10,  # a log keeps every redraw
        leave=False,
    )
