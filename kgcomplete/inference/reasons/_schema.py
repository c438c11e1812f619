"""The facts by which a schema entails or forbids a triple."""

from collections import deque

import numpy as np

from ...evidence import Citation, to_facts
from ...graph import add_inverse_triples, decode_relations, encode_relations, is_inverse
from ...schema import DEPRECATED_ENTITIES, Constraints, Item, Reasoner, build_type_matrix
from ._reason import Fact, Reason, format_facts, format_role

_MAX_CITED_FACTS = 3


class SchemaReasons:
    """Reasons from the declared and the inferred items. It keeps no reference to its argument."""

    def __init__(self, constraints: Constraints) -> None:
        self._graph, self._facts = constraints.graph, constraints.facts
        self._schema, self._types = constraints.schema, constraints.types
        self._reasoner = Reasoner(self._schema, self._facts, self._types)
        self._type_names = build_type_matrix(self._graph.metadata.types, self._graph.entities)[1]

    def find_entailment(self, triple: Fact) -> list[Reason]:
        """Cite the shortest path that entails a triple, which must be entailed and no fact."""
        facts = self._find_path(triple, triple[0], triple[2])
        statement = f"{format_facts(self._graph, facts)} (entailed under the schema)"
        return [Reason(Citation("schema", 1.0, facts), statement)] if facts else []

    def find_violations(self, triples: np.ndarray) -> list[list[Reason]]:
        """Return for each triple the constraints that it breaks, declared ones first."""
        reasons: list[list[Reason]] = [[] for _ in triples]
        violations = self._reasoner.find_violations_by_item(triples)
        for item in [*self._schema.declared_items, *self._schema.inferred_items]:
            if item[0] not in ("symmetric", "inverse"):  # they only pass on another constraint
                for row in violations[item].tolist():
                    reasons[row].append(
                        self._describe_violation(item, tuple(triples[row].tolist()))
                    )
        return reasons

    def is_above(self, side: Fact, entity: int) -> bool:
        """Return whether a hierarchy leads on from a directed triple's answer to ``entity``."""
        relation, items = decode_relations(side[1]), self._schema.items
        if ("acyclic", relation) not in items and ("transitive", relation) not in items:
            return False
        (triple,) = to_facts([side])
        source, target = (entity, side[2]) if is_inverse(side[1]) else (side[2], entity)
        return bool(self._find_path(triple, source, target))

    def _describe_violation(self, item: Item, triple: Fact) -> Reason:
        graph, (name, relation) = self._graph, item
        facts: tuple[Fact, ...] = ()
        if item == DEPRECATED_ENTITIES:
            entity = next(end for end in triple[::2] if end in self._schema.items[item])
            statement = f"{graph.entities.names[entity]} is deprecated"
        elif name in ("deprecated", "acyclic"):
            statement = f"[{graph.relations.names[relation]}] is {name}"
            if name == "acyclic" and triple[0] != triple[2]:
                facts = self._find_path(triple, triple[2], triple[0])
                statement += ", and the triple closes a cycle"
        elif name == "functional":
            facts = self._find_other_answers(triple, encode_relations(relation))
            statement = f"a {format_role(graph, encode_relations(relation))} has only one tail"
        else:
            statement = self._describe_types(item, triple)
        if facts:
            statement += f": {format_facts(graph, facts)}"
        strength, origin = 1.0, "declared"
        if item in self._schema.support:
            support, exceptions = self._schema.support[item]
            strength = support / (support + exceptions)
            origin = f"inferred from {support:,} of {support + exceptions:,} cases"
        return Reason(Citation("schema", strength, facts), f"{statement} ({origin})")

    def _describe_types(self, item: Item, triple: Fact) -> str:
        role, allowed = encode_relations(item[1], item[0] == "range"), self._schema.items[item]
        types = {end: self._types[[end]].indices for end, _, _ in self._orient(triple, role)}
        entity = next(e for e, own in types.items() if len(own) and not np.isin(own, allowed).any())
        actual, expected = (
            [str(self._type_names[index]) for index in own] for own in (types[entity], allowed)
        )
        return (
            f"{self._graph.entities.names[entity]} has the type {', '.join(actual)}, but a "
            f"{format_role(self._graph, role)} has the type {' or '.join(expected)}"
        )

    def _orient(self, triple: Fact, directed_relation: int) -> list[list[int]]:
        """Return the triple from each end at which it states the directed relation."""
        sides, equivalents = add_inverse_triples(np.array([triple])), self._schema.equivalents
        return sides[equivalents[sides[:, 1]] == equivalents[directed_relation]].tolist()

    def _get_edges(self, anchor: int, directed_relation: int) -> list[tuple[int, int, int]]:
        """Return the anchor's directed triples that state the directed relation."""
        span = slice(*self._facts.entity_starts[anchor : anchor + 2])
        relations, equivalents = self._facts.relations[span], self._schema.equivalents
        kept = equivalents[relations] == equivalents[directed_relation]
        pairs = zip(relations[kept].tolist(), self._facts.answers[span][kept].tolist(), strict=True)
        return [(anchor, *pair) for pair in pairs]

    def _find_other_answers(self, triple: Fact, directed_relation: int) -> tuple[Fact, ...]:
        edges = [
            edge
            for anchor, _, answer in self._orient(triple, directed_relation)
            for edge in self._get_edges(anchor, directed_relation)
            if edge[2] != answer
        ]
        return to_facts(edges[:_MAX_CITED_FACTS])

    def _find_path(self, triple: Fact, source: int, target: int) -> tuple[Fact, ...]:
        """Return a shortest path along the triple's relation, without the triple itself."""
        relation = encode_relations(triple[1])
        own_edges = set(map(tuple, add_inverse_triples(np.array([triple])).tolist()))
        last_edges: dict[int, tuple[int, int, int]] = {}
        queue = deque([source])
        while queue and target not in last_edges:
            for edge in self._get_edges(queue.popleft(), relation):
                if edge[2] not in last_edges and edge not in own_edges:
                    last_edges[edge[2]] = edge
                    queue.append(edge[2])
        if target not in last_edges:
            return ()
        path = [last_edges[target]]
        while path[-1][0] != source:
            path.append(last_edges[path[-1][0]])
        return to_facts(path[::-1])
