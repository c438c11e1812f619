"""Where a table's rows start, and which column is which."""

import re
import statistics
from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from .._errors import Advice, InputError, Parameter
from ..graph import _columns
from ..graph._columns import NODE_ROLES, ROW_ROLES, TEXT_ROLES, TRIPLE_ADVICE, TRIPLE_ROLES, listed
from ._raw_table import COMMENT, RawTable
from ._values import NUMBER_PATTERN, infer_role

type GivenColumns = Mapping[str, str | int]

_COLUMN_NAME = re.compile(r"[^\W\d]{2,}(?:[ _-][^\W\d]+){0,3}[ _]?\d?")
_TEXT_ADVICE = Advice(
    "description_columns=[id, name, description]", "--description-columns ID,NAME,DESCRIPTION"
)


class Layout(NamedTuple):
    """The header's row or None, the first row of data, and each role's column index.

    ``model`` is the header, or else a row with the expected cell count.
    """

    header: int | None
    start: int
    indices: dict[str, int]
    model: list[str]


def find_named_row(table: RawTable, names: Iterable[str]) -> tuple[int, dict[str, int]] | None:
    """Return the first row that has all these lower-case names, and its index of each name."""
    for row, cells in enumerate(table.top[: 1 if table.named else None]):
        indices = {cell.casefold(): index for index, cell in reversed(list(enumerate(cells)))}
        if indices.keys() >= set(names):
            return row, indices
    return None


def find_header(table: RawTable, roles: tuple[str, ...], given: GivenColumns) -> int | None:
    """Return the row near the top that has the ``given`` names, or else aliases of ``roles``."""
    if table.named:
        return 0
    if given:
        names = [name.strip().casefold() for name in given.values() if isinstance(name, str)]
        named = find_named_row(table, names) if names else None
        return named[0] if named else None
    for row, cells in enumerate(table.top):
        has_aliases = len(_columns.usual_columns(cells, roles)) >= 2 + ("head" in roles)
        # h, r, t or s, p, o is a triple if other rows use those letters too.
        if has_aliases and (max(map(len, cells)) > 1 or not _shares_cells(table, row)):
            return row
    return None


def looks_like_names(cells: list[str]) -> bool:
    """Return whether a row could be a header of names that are not known aliases."""
    return cells == list(map(str, range(len(cells)))) or all(map(_COLUMN_NAME.fullmatch, cells))


def find_triple_layout(table: RawTable, given: GivenColumns) -> Layout:
    """Find the triples in a table. An edge list has no ``relation``."""
    header = find_header(table, TRIPLE_ROLES[:3], given)
    if header is None and not given:
        header = _find_partial_header(table)
    if header is None and not given:
        return _assign_triple_columns(table)
    names = _find_model_row(table) if header is None else table.top[header]
    if header is None and all(isinstance(column, int) for column in given.values()):
        names = [f"column {index}" for index in range(len(names))]
    indices = _columns.triple_columns(names, given)
    if header is not None and not given and len(names) == 4 and len(indices) >= 3:
        # The values of a fourth column with an unknown name may show that it holds times.
        is_unknown = not _columns.usual_columns(names[3:], ROW_ROLES)
        if is_unknown and infer_role(table.sample_column(3, header + 1), is_named=True) == "time":
            indices = {role: index for role, index in indices.items() if index < 3} | {"time": 3}
    return build_layout(table, header, indices)


def _shares_cells(table: RawTable, row: int) -> bool:
    cells = set(table.top[row]) - {""}
    return any(other != table.top[row] and not cells.isdisjoint(other) for other in table.top)


def _find_partial_header(table: RawTable) -> int | None:
    """Return the row of a header like ``source, kind, target`` or ``head, tail``."""
    model = _find_model_row(table)
    rows = _list_data_rows(table)
    # SNAP's header is the last comment, as in "# FromNodeId, ToNodeId".
    for row in [rows[0] - 1] * bool(rows[0]) + rows:
        cells = table.top[row]
        found = _columns.usual_columns(cells, TRIPLE_ROLES[:3])
        named = {role for role, index in found.items() if len(cells[index]) > 1}
        is_clear = named == {"head", "tail"} or cells[:2] == ["head", "relation"]
        is_clear |= sum(map(bool, cells)) != 3
        if len(named) == 2 and is_clear and not _shares_cells(table, row):
            return row
        if row >= rows[0] and len(cells) == len(model) and all(cells):
            break  # unlike a title, this row is data
    return None


def _assign_triple_columns(table: RawTable) -> Layout:
    used, first = _find_filled_columns(table), _list_data_rows(table)[0]
    roles: list[str | None] = ["head", "tail"] if len(used) == 2 else [*TRIPLE_ROLES[:3]]
    for index in used[3:6]:
        # The first row may still turn out to be a header.
        start = first + looks_like_names(table.top[first][used.start : used.stop])
        cells = table.sample_column(index, start, 100_000)
        roles.append(infer_role(cells or table.sample_column(index, first), is_named=False))
    if len(used) != len(roles) or None in roles or len(set(roles)) < len(roles):
        advice = t""
        if len(used) == 4:
            time, weight = (
                {"head": used[0], "relation": used[1], "tail": used[2], role: used[3]}
                for role in ("time", "weight")
            )
            advice = (
                t" If the fourth is a time or a weight, pass {Parameter('columns', time)} or "
                t"{Parameter('columns', weight)}."
            )
        raise InputError(
            t"Expected the columns head, relation and tail, and perhaps a true-or-false label, a "
            t"weight and a date. Found {len(used)}, as in {listed(_find_model_row(table))}. To "
            t"pick columns by name or index, pass {TRIPLE_ADVICE}.{advice}"
        )
    return build_layout(table, None, dict(zip(map(str, roles), used, strict=True)))


def find_text_layout(
    table: RawTable, given: GivenColumns, known_ids: Container[str], second_role: str
) -> Layout:
    """Find ids, names, descriptions and types.

    The last of two columns with no header is the ``second_role``.
    """
    header, first = find_header(table, NODE_ROLES, given), _list_data_rows(table)[0]
    if header is not None and table.top[header][0] in known_ids and not (given or table.named):
        # In "aspirin, name, text", the cells that look like aliases are data.
        header = header if _columns.usual_columns(table.top[header][:1], NODE_ROLES) else None
    elif header is None and not given and table.top[first][0] not in known_ids:
        cells = table.top[first]
        is_above_numbers = looks_like_names(cells) and any(
            _holds_numbers(table.sample_column(index, first + 1)) for index in range(1, len(cells))
        )
        header = first if is_above_numbers or _columns.usual_columns(cells, NODE_ROLES) else None
    if header is not None:
        return build_layout(
            table, header, _find_text_columns(table, header, given, known_ids), known_ids
        )
    if given:
        indices = {"id": 0} | _columns.find_columns(_find_model_row(table), (), given)
        return build_layout(table, None, indices)
    used = _find_filled_columns(table)
    if len(used) not in (2, 3):
        raise InputError(
            t"Expected the columns id and description, or id, name and description. Found "
            t"{len(used)}, as in {listed(_find_model_row(table))}. To pick columns by name or "
            t"index, pass {_TEXT_ADVICE}."
        )
    if second_role == "description" and _holds_numbers(table.sample_column(used[-1], first)):
        raise InputError(
            t"Its last column holds numbers, not text. To read them as an attribute, add a header "
            t"such as 'id, year'. To read them as text, pass "
            t"{Parameter('description_columns', list(used))}."
        )
    roles = TEXT_ROLES if len(used) == 3 else ("id", second_role)
    return build_layout(table, None, dict(zip(roles, used, strict=True)))


def _holds_numbers(cells: list[str]) -> bool:
    return bool(cells) and all(re.fullmatch(NUMBER_PATTERN, cell) for cell in cells)


def _find_text_columns(
    table: RawTable, header: int, given: GivenColumns, known_ids: Container[str]
) -> dict[str, int]:
    names = table.top[header]
    indices = _columns.find_columns(names, NODE_ROLES, given)
    unused = [i for i, name in enumerate(names) if name and i not in indices.values()]
    unused = [index for index in unused if index not in table.nested_columns]

    def count_known(index: int) -> int:
        return sum(cell in known_ids for cell in table.sample_column(index, header + 1))

    if "id" not in indices:
        if not (choices := unused[:1] + ([indices["name"]] if "name" in indices else [])):
            raise InputError(t"Found no id column among {listed(names)}. Pass {_TEXT_ADVICE}.")
        indices["id"] = max(choices, key=count_known)
        unused = [index for index in unused if index != indices["id"]]
    if indices.keys() == {"id"} and not unused:
        raise InputError(
            t"Found no column of names or descriptions among {listed(names)}. Pass {_TEXT_ADVICE}."
        )
    for index in () if "description" in indices or given else unused:
        cells = table.sample_column(index, header + 1)
        if indices.keys() == {"id"} and len(unused) == 1:
            is_value = _holds_numbers(cells) or infer_role(cells, is_named=True) == "time"
            indices |= {} if is_value else {"description": index}
        elif cells and not table.named and np.mean([len(cell.split()) for cell in cells]) > 5:
            choice = Parameter("description_columns", {"description": names[index]})
            other = Parameter("description_columns", {"id": names[indices["id"]]})
            raise InputError(
                t"No column is named description, yet {names[index]!r} holds sentences. If they "
                t"are the descriptions, pass {choice}; if not, pass {other}."
            )
    return indices


def _list_data_rows(table: RawTable) -> list[int]:
    """Return the rows near the top that are neither blank nor leading comments."""
    rows = [row for row, cells in enumerate(table.top) if any(cells)]
    while rows and _is_comment(table.top[rows[0]]):
        del rows[0]
    if not rows:
        reason = ", or starts with many empty rows or comments" if table.top else ""
        raise ValueError(f"It is empty{reason}.")
    return rows


def _is_comment(cells: list[str]) -> bool:
    if any(cells[1:]):
        return len(cells[0]) > 2 and bool(COMMENT.match(cells[0]))
    return cells[0].startswith(("#", "%"))


def _find_model_row(table: RawTable) -> list[str]:
    """Return a row with the most common count of cells, and the most that are filled."""
    rows = [table.top[row] for row in _list_data_rows(table)]
    width = statistics.mode(map(len, rows))
    return max((cells for cells in rows if len(cells) == width), key=lambda r: sum(map(bool, r)))


def _find_filled_columns(table: RawTable) -> range:
    """Return the columns of a table with no header, less the empty ones around it."""
    width = len(_find_model_row(table))
    rows = (table.top[row][:width] for row in _list_data_rows(table))
    filled = [index for cells in rows for index, cell in enumerate(cells) if cell]
    stop = max(filled) + 1
    while stop < width and any(table.column(stop).unique().to_pylist()):
        stop += 1
    return range(min(filled), stop)


def build_layout(
    table: RawTable, header: int | None, indices: dict[str, int], known_ids: Container[str] = ()
) -> Layout:
    """Return a layout. Titles and notes may stand above the header, but nothing like data."""
    if header is None:
        return Layout(None, _list_data_rows(table)[0], indices, _find_model_row(table))
    id_indices = [indices[role] for role in TRIPLE_ROLES[:3] if role in indices]
    for row, cells in enumerate(table.top[:header]):
        filled = {index: cell for index, cell in enumerate(cells) if cell}
        if len(id_indices) > 1:
            is_data = filled.keys() >= set(id_indices) and len(cells) == len(table.top[header])
        else:
            is_data = filled.get(indices.get("id", 0), "") in known_ids
        if is_data and filled and not _is_comment(cells):
            name = "columns" if id_indices else "description_columns"
            raise InputError(
                t"Row {header + 1} looks like the header, but row {row + 1} above it is filled in "
                t"like data: {listed(cells)}. Delete the rows above the header or, if there is no "
                t"header, give column indices, as in {Parameter(name, [0, 1, 2])}."
            )
    return Layout(header, header + 1, indices, table.top[header])
