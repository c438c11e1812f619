"""A graph's labels in a terminal or a notebook, where they must stay text."""

import html
from collections.abc import Iterable
from string.templatelib import Template, convert
from typing import Any

# These can start a line, recolour a terminal, reorder the text around them, or fail to encode.
_CONTROLS = (
    *range(32),
    *range(127, 160),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
    *range(0xD800, 0xE000),
)
_ESCAPES = {code: repr(chr(code))[1:-1] for code in _CONTROLS}


def escape_controls(text: str) -> str:
    """Return the text on one line, with control characters as escape sequences."""
    return text.translate(_ESCAPES)


def render_html(template: Template) -> str:
    """Return a t-string as a notebook's output. Every interpolated value is escaped.

    An interpolated t-string, or a list of them, is markup.
    """
    # The classes stop MathJax from reading "$x$" as a formula.
    return _render_value(t'<div class="tex2jax_ignore mathjax_ignore">{template}</div>')


def _render_value(value: Any, format_spec: str = "") -> str:
    if isinstance(value, list) and all(isinstance(item, Template) for item in value):
        return "".join(map(_render_value, value))
    if not isinstance(value, Template):
        return html.escape(escape_controls(format(value, format_spec)))
    return "".join(
        part
        if isinstance(part, str)
        else _render_value(convert(part.value, part.conversion), part.format_spec)
        for part in value
    )


def render_table(caption: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> Template:
    """Return a table for ``render_html``, or nothing if there is no row."""
    style = "text-align: left; padding: 0.25em 0.5em"
    names = [t'<th style="{style}">{name}</th>' for name in header]
    lines = [t"<tr>{[t'<td style="{style}">{cell}</td>' for cell in row]}</tr>" for row in rows]
    if not lines:
        return t""
    return (
        t'<table><caption style="{style}; caption-side: top"><b>{caption}</b></caption>'
        t"<thead><tr>{names}</tr></thead><tbody>{lines}</tbody></table>"
    )
