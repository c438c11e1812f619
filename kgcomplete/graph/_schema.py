"""What holds of a graph's relations, by id."""

import textwrap
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, Parameter
from .._persistence import Saved, public

RELATION_PROPERTIES = ("transitive", "acyclic", "symmetric", "functional")
TYPE_PROPERTIES = ("domain", "range")
_LIST_PROPERTIES = (*RELATION_PROPERTIES, "deprecated")
_PROPERTIES = (*RELATION_PROPERTIES, "inverse", *TYPE_PROPERTIES, "deprecated")
_MAX_PRINTED_IDS = 12
_MAX_PRINTED_ITEMS = 60


@public
class Schema(Saved):
    """What holds of a graph's relations. Every part is optional; ``a | b`` merges two schemas.

    Parameters
    ----------
    transitive : list of relation ids
        ``(a, r, b)`` and ``(b, r, c)`` entail ``(a, r, c)``.
    acyclic : list of relation ids
        No chain of such facts returns to its start.
    symmetric : list of relation ids
        ``(a, r, b)`` entails ``(b, r, a)``.
    functional : list of relation ids
        A head has at most one tail.
    inverse : dict from relation id to relation id
        With ``{r: s}``, ``(a, r, b)`` and ``(b, s, a)`` entail each other.
    domain, range : dict from relation id to a type or a list of types
        A head, or a tail, that has types has at least one of these.
    deprecated : list of entity or relation ids
        They take part in no new fact.
    support : DataFrame, optional
        The evidence for each item, as ``infer_schema`` reports it.

    Attributes
    ----------
    transitive, acyclic, symmetric, functional, deprecated : list
    inverse : dict
    domain, range : dict of lists
    support : DataFrame or None

    Examples
    --------
    >>> Schema(transitive=["is_a"]) | Schema(acyclic=["is_a"], domain={"treats": "Compound"})
    Schema(transitive=['is_a'], acyclic=['is_a'], domain={'treats': ['Compound']})
    """

    def __init__(
        self,
        transitive: Iterable[Any] = (),
        acyclic: Iterable[Any] = (),
        symmetric: Iterable[Any] = (),
        functional: Iterable[Any] = (),
        inverse: Mapping[Any, Any] | None = None,
        domain: Mapping[Any, Any] | None = None,
        range: Mapping[Any, Any] | None = None,
        deprecated: Iterable[Any] = (),
        *,
        support: Any = None,
    ) -> None:
        self.inverse: dict[Any, Any] = {}
        symmetric = _check_ids("symmetric", symmetric)
        for relation, others in _check_mapping("inverse", inverse).items():
            if len(others) > 1:
                raise InputError(
                    t"{Parameter('inverse')} gives {relation!r} several inverses: {others}."
                )
            if others == [relation]:
                symmetric.append(relation)
            elif self.inverse.get(others[0]) != relation:
                self.inverse[relation] = others[0]
        self.transitive = _check_ids("transitive", transitive)
        self.acyclic = _check_ids("acyclic", acyclic)
        self.symmetric = _check_ids("symmetric", symmetric)
        self.functional = _check_ids("functional", functional)
        self.domain = _check_mapping("domain", domain)
        self.range = _check_mapping("range", range)
        self.deprecated = _check_ids("deprecated", deprecated)
        self.support = None if support is None else pd.DataFrame(support)
        if self.support is not None and "value" in self.support:  # ids stay as typed
            self.support["value"] = pd.Series(support["value"], dtype=object)
        if both := [relation for relation in self.acyclic if relation in self.symmetric]:
            raise InputError(
                t"{both[0]!r} cannot be both {Parameter('symmetric')} and {Parameter('acyclic')}: "
                t"a fact and its reverse form a cycle."
            )

    def list_items(self) -> list[tuple[str, Any, Any]]:
        """Return a ``(property, id, value)`` per item: the inverse, the types, or None."""
        return [
            (name, key, None if name in _LIST_PROPERTIES else getattr(self, name)[key])
            for name in _PROPERTIES
            for key in getattr(self, name)
        ]

    def list_relations(self) -> list[Any]:
        """Return the ids of the relations that have a property other than ``deprecated``."""
        ids = [key for name, key, _ in self.list_items() if name != "deprecated"]
        return list(dict.fromkeys([*ids, *self.inverse.values()]))

    def find_mirror_pairs(self, relation_ids: pd.Index) -> list[tuple[int, int]]:
        """Return the indices of each pair of inverses, and of each symmetric relation twice."""
        inverses = [*self.inverse.items(), *((s, r) for r, s in self.inverse.items())]
        symmetric = [*self.symmetric, *(r for r, s in inverses if s in self.symmetric)]
        pairs = [*self.inverse.items(), *zip(symmetric, symmetric, strict=True)]
        indices = {key: index for index, key in enumerate(relation_ids)}
        return [(indices[r], indices[s]) for r, s in pairs if r in indices and s in indices]

    def rename(self, entities: Mapping[Any, Any], relations: Mapping[Any, Any]) -> Schema:
        """Return this schema with ids replaced. An id that is in neither mapping stays."""

        def rename_relation(key: Any) -> Any:
            return relations.get(key, key)

        state: dict[str, Any] = {
            name: list(map(rename_relation, getattr(self, name))) for name in RELATION_PROPERTIES
        }
        for name in TYPE_PROPERTIES:
            state[name] = {rename_relation(k): types for k, types in getattr(self, name).items()}
        return Schema(
            **state,
            inverse={rename_relation(k): rename_relation(v) for k, v in self.inverse.items()},
            deprecated=[entities.get(key, rename_relation(key)) for key in self.deprecated],
        )

    def to_state(self) -> dict[str, Any]:
        """Return the constructor's arguments as builtins."""
        state = {name: getattr(self, name).copy() for name in _PROPERTIES}
        return state if self.support is None else state | {"support": self.support.to_dict("list")}

    def _export_state(self) -> dict[str, Any]:
        return self.to_state()

    def _import_state(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Schema(**state)))

    def __or__(self, other: Schema) -> Schema:
        if not isinstance(other, Schema):
            return NotImplemented
        state = {name: getattr(self, name) + getattr(other, name) for name in _LIST_PROPERTIES}
        for name in TYPE_PROPERTIES:
            left, right = getattr(self, name), getattr(other, name)
            state[name] = {key: left.get(key, []) + right.get(key, []) for key in left | right}
        inverse = dict(self.inverse)
        for first, second in other.inverse.items():
            # A relation with two inverses is written as the value of both.
            if inverse.setdefault(first, second) != second:
                inverse[second] = first
        supports = [schema.support for schema in (self, other) if schema.support is not None]
        support = pd.concat(supports, ignore_index=True) if supports else None
        return Schema(**state, inverse=inverse, support=support)

    def __len__(self) -> int:
        return sum(len(getattr(self, name)) for name in _PROPERTIES)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and self._build_item_set() == other._build_item_set()

    def _build_item_set(self) -> set[tuple[Any, ...]]:
        return {
            (name, frozenset([key, value])) if name == "inverse" else (name, key, *(value or ()))
            for name, key, value in self.list_items()
        }

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in _PROPERTIES}
        parts = [f"{name}={_abbreviate(value)}" for name, value in values.items() if value]
        if len(text := f"Schema({', '.join(parts)})") <= 88:
            return text
        indents: dict[str, Any] = {"initial_indent": " " * 4, "subsequent_indent": " " * 8}
        lines = [
            textwrap.fill(f"{part},", 88, break_long_words=False, break_on_hyphens=False, **indents)
            for part in parts
        ]
        return "\n".join(["Schema(", *lines, ")"])

    def __str__(self) -> str:
        if self.support is None or self.support.empty:
            return repr(self)
        table = self.support.fillna({"value": ""}).to_string(
            index=False, max_rows=_MAX_PRINTED_ITEMS, float_format="{:.3g}".format
        )
        return f"{self!r}\n\n{table}"


def _abbreviate(value: list[Any] | dict[Any, Any]) -> str:
    if len(value) <= _MAX_PRINTED_IDS:
        return repr(value)
    items = list(value.items()) if isinstance(value, dict) else value
    text = repr(type(value)(items[:_MAX_PRINTED_IDS]))
    return f"{text[:-1]}, ... {len(value) - _MAX_PRINTED_IDS:,} more{text[-1]}"


def _check_ids(name: str, ids: Any) -> list[Any]:
    """Return the distinct ids as builtins, sorted. One id stands for a list of it."""
    if isinstance(ids, Mapping | bool):
        raise InputError(t"{Parameter(name)} must be a list of ids; got {ids!r}.")
    is_single = isinstance(ids, str) or not isinstance(ids, Iterable | None)
    ids = [ids] if is_single else list(() if ids is None else ids)
    for key in ids:
        if not isinstance(key, Hashable) or pd.isna(key) or key == "":
            raise InputError(t"{Parameter(name)} holds {key!r}, which is not text or a number.")
    return sorted({key.item() if isinstance(key, np.generic) else key for key in ids}, key=repr)


def _check_mapping(name: str, mapping: Any) -> dict[Any, list[Any]]:
    expected = "its inverse relation" if name == "inverse" else "a type or a list of types"
    if not isinstance(mapping, Mapping | pd.Series | None):
        raise InputError(
            t"{Parameter(name)} must be a dict from a relation to {expected}; got {mapping!r}."
        )
    mapping = {} if mapping is None else dict(mapping)
    result = {key: _check_ids(name, mapping[key]) for key in _check_ids(name, list(mapping))}
    if empty := [key for key, values in result.items() if not values]:
        raise InputError(t"{Parameter(name)} must give {empty[0]!r} {expected}; it gives none.")
    return result
