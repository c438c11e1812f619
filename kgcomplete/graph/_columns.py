"""The usual names of a table's columns, for files and frames alike."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from .._errors import Advice, InputError, Parameter

TRIPLE_ROLES = ("head", "relation", "tail", "label")
MEASURE_ROLES = ("weight", "time")
ROW_ROLES = (*TRIPLE_ROLES, *MEASURE_ROLES)
TEXT_ROLES = ("id", "name", "description")
NODE_ROLES = (*TEXT_ROLES, "type")
TRIPLE_ADVICE = Advice("columns=[head, relation, tail]", "--columns HEAD,RELATION,TAIL")

# Best first: beside "subject", a column named "source" says where the fact came from.
COLUMN_ALIASES = {
    "head": ":start_id head headentity subject subj start from source src sourcenode fromnode "
    "node1 entity1 h s 头实体 主语",
    "relation": ":type relation predicate relationship relationtype relationshiptype edgetype rel "
    "pred property type edge edgelabel label r p 关系 谓语",
    "tail": ":end_id tail tailentity object obj end to target dst destination targetnode tonode "
    "node2 entity2 t o 尾实体 宾语",
    "label": "label truth istrue 标签",
    "weight": "weight confidence 权重 置信度",
    "time": "time timestamp datetime date 时间 日期",
    "id": ":id id entity node identifier iri uri relation key code 实体 编号",
    "name": "name entityname preflabel preferredlabel label title 名称",
    "description": "description descriptions definition desc abstract summary text comment "
    "描述 简介",
    "type": ":label type types nodetype entitytype category labels kind 类型",
}
_MEASURE_ALIASES = {name for role in MEASURE_ROLES for name in COLUMN_ALIASES[role].split()}
NEO4J_FIELD = re.compile(
    r".*?(:(?:START[_ ]ID|END[_ ]ID|ID|TYPE|LABEL|IGNORE))(?: ?[(（](.*?)[)）])?(?:\{.*\})?",
    re.IGNORECASE,
)
_NEO4J_PROPERTY = re.compile(r":string(\[\])?$", re.IGNORECASE)

type Columns = Sequence[str | int] | Mapping[str, str | int] | None


@lru_cache(maxsize=1024)
def _list_spellings(text: str) -> set[str]:
    if field := NEO4J_FIELD.fullmatch(text):
        return {field[1].lower().replace(" ", "_")}
    plain = re.sub(r"[\W_]", "", _NEO4J_PROPERTY.sub("", text).casefold())
    stem = plain.removesuffix("id") if len(plain) > 3 else plain
    return {plain} if stem in _MEASURE_ALIASES else {plain, stem}  # time_id is no time


def usual_columns(header: Sequence[Any], roles: Sequence[str]) -> dict[str, int]:
    """Return the index of each role that the header has a usual name for."""
    indices: dict[str, int] = {}
    for index, name in enumerate(header):
        for spelling in _list_spellings(str(name).strip()[:200]):
            indices.setdefault(spelling, index)
    found: dict[str, int] = {}
    for role in roles:
        if role == "label" and ":start_id" in indices:
            continue  # in Neo4j's files it is a property like any other
        named = (indices[name] for name in COLUMN_ALIASES[role].split() if name in indices)
        best = next((index for index in named if index not in found.values()), None)
        if best is not None:
            found[role] = best
    return found


def by_role(columns: Columns, roles: Sequence[str]) -> dict[str, str | int]:
    """Check the columns that a user gave, and return them by role."""
    if columns is None:
        return {}
    if not isinstance(columns, Mapping | str) and len(columns) <= len(roles):
        if roles[0] == "id" and len(columns) == 2:
            roles = ("id", "description")
        elif roles[0] == "head" and len(columns) == 2:
            roles = ("head", "tail")
        columns = dict(zip(roles, columns, strict=False))
    if not isinstance(columns, Mapping) or not set(columns) <= set(roles):
        raise ValueError(
            f"Give the columns as a list in the order {list(roles)}, or as a dict with those keys; "
            f"got {columns!r}."
        )
    return dict(columns)


def find_columns(
    header: Sequence[Any], roles: Sequence[str], given: Mapping[str, str | int]
) -> dict[str, int]:
    """Return each role's index: the ``given`` name or index, else a usual name."""
    names = [str(name).strip().casefold() for name in header]
    found = {}
    for role, column in given.items():
        if isinstance(column, int) and 0 <= column < len(header):
            found[role] = column
        elif column in header:
            found[role] = list(header).index(column)
        elif str(column).strip().casefold() in names:
            found[role] = names.index(str(column).strip().casefold())
        else:
            raise ValueError(f"There is no column {column!r} for the {role}: {listed(header)}.")
    # Someone who names all three columns of a triple, and no label, means that there is none.
    if not set(TRIPLE_ROLES[:3]) <= set(given):
        free = ["" if index in found.values() else name for index, name in enumerate(header)]
        found |= usual_columns(free, [role for role in roles if role not in found])
    for index in found.values():
        if names[index] and list(header).count(header[index]) > 1 and not given:
            raise ValueError(f"Two columns are named {header[index]!r}. Rename one of them.")
    return found


def listed(header: Sequence[Any]) -> str:
    """Show a row in a message."""
    cells = [repr(name if len(str(name)) < 40 else f"{str(name)[:36]}...") for name in header[:12]]
    return f"[{', '.join(cells)}{', ...' if len(header) > 12 else ''}]"


def triple_columns(header: Sequence[Any], given: Mapping[str, str | int]) -> dict[str, int]:
    """Return the columns of the triples under this header. An edge list has no ``relation``.

    Three or four columns are taken in order, unless an alias says otherwise.
    """
    found = find_columns(header, ROW_ROLES, given)
    missing = [role for role in TRIPLE_ROLES[:3] if role not in found]
    if not missing:
        return found
    measures = {role: found[role] for role in MEASURE_ROLES if role in found}
    if len(header) == 3 and missing != ["relation"]:
        measures = {}
    others = [index for index in range(len(header)) if index not in measures.values()]
    roles = {role: index for role, index in found.items() if role not in MEASURE_ROLES}
    if roles.get("relation") == 3 and str(header[3]).casefold() == "label":
        roles["label"] = roles.pop("relation")
    in_order = dict(zip(TRIPLE_ROLES, others, strict=False))
    if len(others) in (3, 4) and roles.items() <= in_order.items() and not given:
        return in_order | measures
    if missing != ["relation"]:
        raise InputError(
            t"Found no column for the {' or '.join(missing)} among {listed(header)}. Name the "
            t"columns head, relation and tail, or say which they are with {TRIPLE_ADVICE}."
        )
    unused = [header[index] for index in others if index not in found.values()]
    choices = [name for name in unused if str(name).casefold() not in ("", "id", "key")]
    if {"head", "tail"} <= given.keys():  # these are all the ids, so no measure is meant either
        return {role: i for role, i in found.items() if role in given or role not in MEASURE_ROLES}
    if not choices:
        return found
    ends = {role: header[index] for role, index in found.items()}
    raise InputError(
        t"Found no column for the relation among {listed(header)}. If all rows have one relation, "
        t"pass {Parameter('columns', ends)}. Otherwise name its column, as in "
        t"{Parameter('columns', {'relation': choices[0]})}."
    )
