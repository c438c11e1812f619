"""Turn descriptions as dumps and web pages leave them into plain text."""

import html
import re

import ftfy
import numpy as np

from .._parameters import check_integer
from .._persistence import public
from ..graph import KnowledgeGraph, entity_text
from ._base import EntityTransformer

# Markup can be many times as long as its text, but no more than this is worth reading.
_MARKUP_ALLOWANCE = 20

_LANGUAGE = r"@[a-z]{2,3}(?:-[A-Za-z0-9]{2,8})*"
_RDF_LITERAL = re.compile(rf'"(.*)"(?:{_LANGUAGE}|\^\^[^\s"]+)', re.DOTALL)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.|"")*+)"', re.DOTALL)
_LANGUAGE_TAG = re.compile(
    rf'(?<="){_LANGUAGE}(?![\w-])|@en(?:-[A-Za-z]{{2}})?(?![\w-]|\.\w)|@[a-z]{{2}}(?:-[A-Za-z]{{2,4}})?$'
)
_ESCAPE = re.compile(r"""\\(?:u([0-9a-fA-F]{4})|\\?[nrt]|(["']))""")
# In a formula or a Windows path, "\n" is the start of "\nu" or "\new".
_OTHER_BACKSLASH = re.compile(r"\\(?![nrt]|u[0-9a-fA-F]{4})[A-Za-z]{2}|\b[A-Z]:\\\w+\\")

# Only HTML's own tags are removed, so that "List<String>" and "a<b and c>d" stay.
_TAG = r"</?(?:{})(?:\s[^<>=]*=[^<>]*|\s*/?)>"
_INLINE_TAG = re.compile(
    _TAG.format("a|abbr|b|big|cite|code|em|font|i|mark|q|s|small|span|strong|sub|sup|tt|u|wbr"),
    re.IGNORECASE,
)
_BLOCK_TAG = re.compile(
    _TAG.format(
        "article|aside|blockquote|body|br|caption|center|dd|div|dl|dt|figcaption|figure|footer|"
        "h[1-6]|head|header|hr|html|img|li|link|main|meta|nav|ol|p|pre|ref|section|table|tbody|"
        "td|tfoot|th|thead|title|tr|ul"
    ),
    re.IGNORECASE,
)
_HIDDEN_HTML = re.compile(
    r"<(script|style)\b[^<>]*>(?:(?!<\1).)*?</\1>|<!--(?:(?!<!--).)*?-->|<!doctype[^<>]*>",
    re.IGNORECASE | re.DOTALL,
)
_CHARACTER_REFERENCE = re.compile(r"&#?\w{1,24};")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\ufeff\ufffd]")
# Full-width punctuation is correct in Chinese.
_FTFY = ftfy.TextFixerConfig(unescape_html=False, fix_character_width=False, explain=False)


@public
class DescriptionCleaner(EntityTransformer):
    r"""Add the feature ``"text"``: each entity's name and description as plain text.

    It repairs mojibake (``Ã©``), reads escapes such as a literal ``\n``, and removes language
    tags (``@en``), enclosing quotes, HTML and control characters. The name comes first unless
    the description opens with it. An entity with no description left gets its name, then its id.

    Parameters
    ----------
    max_characters : int, default=5000
        Longer text is cut to this length, at the end of a word if it has words.

    Examples
    --------
    >>> graph = KnowledgeGraph([], descriptions={"q1": '"A <b>cafÃ©</b>.\\nIt is small."@en'})
    >>> DescriptionCleaner().fit_transform(graph).features["text"].tolist()
    ['A café. It is small.']
    """

    feature_name = "text"

    def __init__(self, max_characters: int = 5000) -> None:
        self.max_characters = max_characters

    def check_parameters(self) -> None:
        check_integer("max_characters", self.max_characters)

    def encode(self, graph: KnowledgeGraph, positions: np.ndarray) -> np.ndarray:
        table = graph.entities.iloc[positions]
        if "text" in graph.features:  # an earlier step has chosen the text, with or without a name
            table = table.assign(description=graph.texts(positions))
        limit = _MARKUP_ALLOWANCE * self.max_characters + 1000
        texts = []
        for entity, name, raw in zip(table.index, table["name"], table["description"], strict=True):
            description = _clean_text(raw, limit)
            has_id_for_name = name == str(entity)
            if description and (has_id_for_name or "text" in graph.features):
                text = description
            else:
                name = _clean_text(name, limit) or str(entity).strip() or repr(entity)
                text = entity_text(entity, name, description)
            texts.append(_truncate_text(text, self.max_characters))
        return np.array(texts, dtype=object)


def _clean_text(text: str, limit: int) -> str:
    text = _unquote(text.strip())[:limit]
    if "\\" in text and not _OTHER_BACKSLASH.search(text):
        text = _ESCAPE.sub(_unescape, text)
    if "&" in text:
        text = _CHARACTER_REFERENCE.sub(lambda match: html.unescape(match[0]), text)
    if "<" in text:
        text = _INLINE_TAG.sub("", _BLOCK_TAG.sub(" ", _HIDDEN_HTML.sub(" ", text)))
    if not (text.isascii() and text.isprintable()):
        text = _INVISIBLE.sub("", ftfy.fix_text(text.replace("\x0b", " "), _FTFY))
    if "@" in text:
        text = _LANGUAGE_TAG.sub("", text)
    return " ".join(text.split())


def _unquote(text: str) -> str:
    if match := _QUOTED.fullmatch(text):
        return match[1].replace('""', '"')
    match = _RDF_LITERAL.fullmatch(text)
    return match[1] if match else text


def _unescape(match: re.Match[str]) -> str:
    code_point, quote = match.groups()
    return chr(int(code_point, 16)) if code_point else quote or " "


def _truncate_text(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    last_space = text.rfind(" ", length // 2 + 1, length + 1)
    return text[: last_space if last_space > 0 else length].rstrip()
