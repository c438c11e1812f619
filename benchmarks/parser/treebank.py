"""Read UD English EWT with its PropBank roles."""

import gzip
import json
from dataclasses import dataclass
from pathlib import Path

import conllu

# The other subtypes of enhanced labels are prepositions and conjunctions, as in "obl:in".
KEPT_SUBTYPES = {"agent", "desc", "outer", "pass", "poss", "preconj", "predet", "prt", "relcl"}
KEPT_SUBTYPES |= {"unmarked", "xsubj"}


@dataclass(frozen=True)
class Sentence:
    """Gold annotation. Heads count from 1, with 0 for the root; roles count from 0."""

    words: list[str]
    lemmas: list[str]
    tree: list[tuple[int, str]]
    enhanced: list[dict[int, str]]
    # (predicate, begin, excluded end, role); None where PropBank lacks the sentence.
    roles: list[tuple[int, int, int, str]] | None


def read_split(folder: Path, split: str) -> list[Sentence]:
    """Read ``<split>.conllu.gz`` and ``<split>.srl.jsonl.gz``."""
    with gzip.open(folder / f"{split}.srl.jsonl.gz", "rt", encoding="utf-8") as lines:
        roles = {
            record["sent_id"]: [
                (predicate["index"], *span)
                for predicate in record["predicates"]
                for span in predicate["spans"]
            ]
            for record in map(json.loads, lines)
        }
    with gzip.open(folder / f"{split}.conllu.gz", "rt", encoding="utf-8") as lines:
        return [
            _sentence(rows, roles.get(rows.metadata["sent_id"]))
            for rows in conllu.parse_incr(lines)
        ]


def _sentence(rows: conllu.TokenList, roles: list[tuple[int, int, int, str]] | None) -> Sentence:
    words = [row for row in rows if isinstance(row["id"], int)]
    return Sentence(
        words=[row["form"] for row in words],
        lemmas=[(row["form"] if row["lemma"] == "_" else row["lemma"]).lower() for row in words],
        tree=[(row["head"], row["deprel"]) for row in words],
        enhanced=[_enhanced_heads(row) for row in words],
        roles=roles,
    )


def _enhanced_heads(row: conllu.Token) -> dict[int, str]:
    # A word whose only heads are elided words keeps its place in the tree.
    edges = [edge for edge in row["deps"] if isinstance(edge[1], int)]
    return {head: _general(label) for label, head in edges or [(row["deprel"], row["head"])]}


def _general(label: str) -> str:
    base, *subtypes = label.split(":")
    return ":".join([base, *(subtype for subtype in subtypes if subtype in KEPT_SUBTYPES)])
