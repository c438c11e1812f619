"""The entry point, and its exit codes."""

import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from ._arguments import make_parser
from ._messages import format_error, print_message

# Lazy, since pandas and torch take seconds to import and --help needs neither.
lazy from .._progress import hidden_progress
lazy from . import _commands

# As a shell reports a process that the signal ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, by default the process's, and return its exit code."""
    return run_command(make_parser().parse_args(argv))


def run_command(arguments: Namespace) -> int:
    """Run the command with parsed arguments, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # what is piped to a file must read back
    try:
        with warnings.catch_warnings(), hidden_progress(arguments.quiet):
            if not arguments.debug:
                warnings.showwarning = _show_warning
            getattr(_commands, f"run_{arguments.command}")(arguments)
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (Exception, KeyboardInterrupt) as error:
        if arguments.debug:
            raise
        if isinstance(error, KeyboardInterrupt):
            return _INTERRUPTED
        print_message(f"kgcomplete: error: {format_error(error)}")
        return 1
    return 0


def _show_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
    print_message(f"kgcomplete: warning: {format_error(message)}")
