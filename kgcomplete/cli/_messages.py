"""Messages on stderr, with flags in place of the library's parameters."""

import csv
import io
import shlex
import sys
from argparse import Namespace

from .._errors import Advice, Message, Parameter
from ._arguments import FLAGS
lazy from ..graph import escape_controls


def print_message(message: str) -> None:
    """Print one line on stderr."""
    print(escape_controls(" ".join(map(str.strip, message.split("\n")))), file=sys.stderr)


def print_status(arguments: Namespace, message: str) -> None:
    """Print one line on stderr, unless ``--quiet`` is given."""
    if not arguments.quiet:
        print_message(message)


def _format_flag(part: Parameter | Advice) -> str:
    if isinstance(part, Advice):
        return part.command
    if part.name not in FLAGS or part.value is None:
        return str(part)
    value = part.value
    if value is ... or value is True:
        return FLAGS[part.name]
    if isinstance(value, dict):
        value = [f"{role}={'COLUMN' if name is ... else name}" for role, name in value.items()]
    if isinstance(value, list | tuple):
        csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
        value = line.getvalue()
    return f"{FLAGS[part.name]} {shlex.quote(str(value))}"


def format_error(error: BaseException | str) -> str:
    """Return the text of an error or a warning, for a user who sees no traceback."""
    if isinstance(error, Message):
        return error.render(_format_flag)
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, ValueError | OSError | FloatingPointError | Warning | str):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory."
    return f"{type(error).__name__}: {error} (--debug shows the traceback)"
