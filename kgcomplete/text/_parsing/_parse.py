"""A text's parse, and how each kind of parse is drawn from what HanLP found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

type Edge = tuple[int, int, str]

# One sentence in HanLP's own shapes, by task:
#   "tok", "lem": a string per token.
#   "dep": (head, label) per token. Heads count from 1, and 0 is the root.
#   "sdp": a list of those per token.
#   "srl": a list of (text, role, begin, end) per predicate, whose own role is "PRED". Tokens count
#          from 0, and the end is excluded.
type Analysis = Mapping[str, Any]

TASK_OF_OUTPUT = {"semantic": "sdp", "syntactic": "dep", "roles": "srl"}
PREDICATE = "PRED"


@dataclass(frozen=True)
class Parse:
    """The tokens of a text, and the labelled edges between them.

    Attributes
    ----------
    lemmas : tuple of str
        Each token's lemma, or the token itself if the model gives no lemmas.
    edges : tuple of (int, int, str)
        Head, dependent and label, with tokens counted from 0 through the whole text.
    tags : tuple of str
        One label per token, or ``""``. For semantic roles, the role of the tightest span that
        covers the token; otherwise the label of its first incoming edge.
    """

    lemmas: tuple[str, ...]
    edges: tuple[Edge, ...]
    tags: tuple[str, ...]


def make_parse(sentences: Iterable[Analysis], output: str) -> Parse:
    """Join the sentences of one text into the kind of parse that ``output`` names."""
    lemmas: list[str] = []
    edges: list[Edge] = []
    tags: list[str] = []
    for sentence in sentences:
        own = _EDGES_OF_OUTPUT[output](sentence)
        start = len(lemmas)
        edges += [(start + head, start + dependent, label) for head, dependent, label in own]
        lemmas += sentence.get("lem") or sentence["tok"]
        if output == "roles":
            tags += _find_tightest_roles(sentence)
        else:
            first_label = {dependent: label for _, dependent, label in reversed(own)}
            tags += [first_label.get(token, "") for token in range(len(sentence["tok"]))]
    return Parse(tuple(lemmas), tuple(edges), tuple(tags))


def _list_edges(heads_by_token: Iterable[Iterable[tuple[int, str]]]) -> list[Edge]:
    return [
        (head - 1, token, label)
        for token, heads in enumerate(heads_by_token)
        for head, label in heads
        if head and head - 1 != token
    ]


def _get_tree_edges(sentence: Analysis) -> list[Edge]:
    return _list_edges([head] for head in sentence["dep"])


def _get_role_edges(sentence: Analysis) -> list[Edge]:
    edges = []
    for frame in sentence["srl"]:
        predicate = next(begin for _, role, begin, _ in frame if role == PREDICATE)
        for _, role, begin, end in frame:
            argument = _find_head_word(sentence, begin, end)
            if role != PREDICATE and argument != predicate:
                edges.append((predicate, argument, role))
    return edges


def _find_head_word(sentence: Analysis, begin: int, end: int) -> int:
    """Find the span's token that is nearest the root of the tree; with no tree, its last."""
    if "dep" not in sentence:
        return end - 1
    tree = sentence["dep"]

    def depth(token: int) -> int:
        # Bounded, since some models do not promise a tree.
        for steps in range(len(tree)):
            token = tree[token][0] - 1
            if token < 0:
                return steps
        return len(tree)

    tops = [token for token in range(begin, end) if not begin < tree[token][0] <= end]
    return min(reversed(tops), key=depth, default=end - 1)


def _get_semantic_edges(sentence: Analysis) -> list[Edge]:
    edges = _list_edges(sentence["sdp"])
    if sentence.get("enhanced_ud"):
        # On its own that scheme is nearly the syntax tree, and may leave a word with no head.
        tree = _get_tree_edges(sentence)
        linked = {edge[:2] for edge in tree}
        edges = (
            _get_role_edges(sentence) + tree + [edge for edge in edges if edge[:2] not in linked]
        )
    return list(dict.fromkeys(edges))


def _find_tightest_roles(sentence: Analysis) -> list[str]:
    spans = [(begin, end, role) for frame in sentence["srl"] for _, role, begin, end in frame]
    tags = [""] * len(sentence["tok"])
    # Tighter spans overwrite wider ones. Of equal spans, an argument's says more than "PRED".
    for begin, end, role in sorted(spans, key=lambda s: (s[0] - s[1], s[2] != PREDICATE)):
        tags[begin:end] = [role] * (end - begin)
    return tags


_EDGES_OF_OUTPUT = {
    "semantic": _get_semantic_edges,
    "syntactic": _get_tree_edges,
    "roles": _get_role_edges,
}
