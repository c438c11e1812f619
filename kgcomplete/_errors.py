"""Errors and warnings that carry their parameters, so that each interface can word them."""

from collections.abc import Callable
from dataclasses import dataclass
from string.templatelib import Template, convert
from typing import Any


@dataclass(frozen=True)
class Parameter:
    """A parameter in a message, with an optional value: ``name=value`` in Python."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return self.name if self.value is ... else f"{self.name}={self.value!r}"


@dataclass(frozen=True)
class Advice:
    """Advice that differs between Python and the command by more than a parameter's spelling."""

    python: str
    command: str

    def __str__(self) -> str:
        return self.python


class Message(Exception):
    """An exception made from a t-string that interpolates ``Parameter`` and ``Advice`` objects.

    An interpolated message or t-string keeps its parameters.

    Examples
    --------
    >>> error = InputError(t"Unknown encoding. Pass {Parameter('encoding', 'cp1252')}.")
    >>> str(error)
    "Unknown encoding. Pass encoding='cp1252'."
    >>> error.render(lambda parameter: f"--{parameter.name} {parameter.value}")
    'Unknown encoding. Pass --encoding cp1252.'
    """

    def __init__(self, message: Template | str) -> None:
        self.parts = _flatten(message)
        super().__init__(self.render(str))

    def render(self, format_part: Callable[[Any], str]) -> str:
        """Return the text, with each ``Parameter`` and ``Advice`` passed to ``format_part``."""
        return "".join(part if isinstance(part, str) else format_part(part) for part in self.parts)


class InputError(Message, ValueError):
    """A parameter or the data is invalid."""


class InputWarning(Message, UserWarning):
    """The result is usable, but a parameter or the data limits it."""


def _flatten(value: Any) -> list[str | Parameter | Advice]:
    if isinstance(value, Message):
        return value.parts
    if not isinstance(value, Template):
        return [value]
    parts: list[str | Parameter | Advice] = []
    for item in value:
        if isinstance(item, str):
            parts.append(item)
        elif isinstance(item.value, Parameter | Advice | Message | Template):
            parts += _flatten(item.value)
        else:
            parts.append(format(convert(item.value, item.conversion), item.format_spec))
    return parts
