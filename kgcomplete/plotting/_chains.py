"""An explanation as chains from the head to the tail, which the plot and the review page draw."""

from collections.abc import Iterator
from typing import Any, NamedTuple

lazy from ..inference import Explanation


class Link(NamedTuple):
    """One step of a chain, and the name of the entity that it reaches.

    ``direction`` is 1 for a fact that points to the tail's side, -1 for one that points back, and
    0 for a computed similarity or a mention, which is no fact of the graph.
    """

    label: str
    direction: int
    reaches: str


class Chain(NamedTuple):
    """One reason: its steps, what its strength measures, and the sentence that it rests on."""

    links: list[Link]
    measure: str
    sentence: str | None


def build_evidence_chains(explanation: Explanation) -> list[Chain]:
    """Return each reason as steps from the head to the tail. Reasons that look alike come once."""
    head, _, tail = explanation.triple
    head_name, _, tail_name = explanation.names
    chains: dict[tuple[Any, ...], Chain] = {}
    table = explanation.table
    for reason in (dict(zip(table.columns, row, strict=True)) for row in table.to_numpy()):
        facts = list(zip(reason["facts"], reason["named_facts"], strict=True))
        names = {head: head_name, tail: tail_name}
        for ids, named in facts:
            names |= {ids[0]: named[0], ids[2]: named[2]}
        # The facts run in order from one of the two ends, and text bridges what is left.
        forward, backward = list(_follow_facts(head, facts)), list(_follow_facts(tail, facts))
        if len(forward) >= len(backward):
            steps, gap = forward, (forward[-1][3] if forward else head, tail)
        else:
            steps = [(to, label, -way, start) for start, label, way, to in reversed(backward)]
            gap = (head, steps[0][0])
        links = [Link(label, way, names[to]) for _, label, way, to in steps]
        if gap[0] != gap[1] or not links:
            label = f"{reason['basis']}: {reason['source']}" if reason["source"] else "mention"
            bridge = Link(label, 0, names[gap[1]])
            links = [*links, bridge] if steps is forward else [bridge, *links]
        chains.setdefault(
            (*links, reason["sentence"]),
            Chain(links, _format_strength(reason), reason["sentence"]),
        )
    return list(chains.values())


def _follow_facts(at: Any, facts: list[tuple[Any, Any]]) -> Iterator[tuple[Any, str, int, Any]]:
    """Follow the facts from an entity for as long as each touches the one before."""
    for (head, _, tail), (_, relation, _) in facts:
        if at not in (head, tail):
            return
        direction, reached = (1, tail) if at == head else (-1, head)
        yield at, relation, direction, reached
        at = reached


def _format_strength(reason: dict[str, Any]) -> str:
    if reason["measure"]:
        return f"{reason['measure']} {reason['strength']:.2f}"
    return "in the text" if reason["sentence"] else "entailed under the schema"
