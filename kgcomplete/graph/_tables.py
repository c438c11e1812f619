"""From what users pass to a graph's integer codes and its entity and relation tables."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

COLUMNS = ["head", "relation", "tail"]

type Texts = Mapping[Any, Any] | pd.Series | None


def build_index(ids: Iterable[Any]) -> pd.Index:
    """Return an index that keeps each id as typed, tuples too."""
    return pd.Index(list(ids), dtype=object, tupleize_cols=False)


def encode_columns(
    frame: pd.DataFrame, columns: list[str], more_ids: Iterable[pd.Index]
) -> tuple[pd.Index, list[np.ndarray]]:
    """Return the sorted ids of the columns and of ``more_ids``, and each column as positions.

    Sorting makes a table, and so a seeded fit, independent of the order of the rows.
    """
    factorized = [_factorize(frame[column]) for column in columns]
    listed = [ids.to_numpy(object) for ids in more_ids]
    if any(pd.isna(ids).any() for ids in listed):
        raise ValueError(
            "An id of the descriptions, names, features, types or attributes is None or NaN."
        )
    parts = [distinct for _, distinct in factorized] + listed
    positions, ids, order = (_merge_texts if all(map(_is_text, parts)) else _merge_objects)(parts)
    ranks = np.empty(len(ids), dtype=np.int32)
    ranks[order] = np.arange(len(ids))
    starts = np.cumsum([0] + [len(part) for part in parts])
    encoded = [
        pc.take(ranks[positions[start : start + len(distinct)]], codes).to_numpy()
        for start, (codes, distinct) in zip(starts, factorized, strict=False)
    ]
    return pd.Index(ids, dtype=object, name="id", tupleize_cols=False), encoded


def _factorize(column: pd.Series) -> tuple[np.ndarray, Any]:
    """Return codes and the values that they stand for, as an Arrow array if all are text."""
    encoded = _dictionary(column)
    if encoded is None:
        try:
            codes, values = pd.factorize(column)
        except TypeError as error:
            raise ValueError(f"A {column.name} must be text or a number: {error}") from error
        distinct = values.to_numpy(object)
        blank = distinct == ""
    else:
        codes = (
            encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
        ).to_numpy()
        distinct = encoded.dictionary
        blank = pc.equal(distinct, "").to_numpy(zero_copy_only=False)
    if blank.any() or codes.min(initial=0) < 0:
        missing = np.flatnonzero(np.append(blank, True)[codes])  # the last stands for code -1
        if len(missing):
            raise ValueError(
                f"Row {column.index[missing[0]]} has a missing value in place of its {column.name} "
                f"({len(missing)} such rows in all)."
            )
    used = np.zeros(len(distinct), dtype=bool)
    used[codes] = True
    if used.all():
        return codes, distinct
    return (np.cumsum(used) - 1)[codes], distinct.take(np.flatnonzero(used))


def _dictionary(column: pd.Series) -> pa.DictionaryArray | None:
    """Return a column of text in Arrow's encoding, which is how the file readers pass theirs."""
    if isinstance(column.dtype, pd.ArrowDtype):
        kind = column.dtype.pyarrow_dtype
        if pa.types.is_dictionary(kind) and pa.types.is_large_string(kind.value_type):
            chunked = column.array.__arrow_array__()
            return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) == "string":
        return pa.array(column, pa.large_string()).dictionary_encode()  # pandas stops at a NUL
    return None


def _is_text(values: Any) -> bool:
    return isinstance(values, pa.Array) or pd.api.types.infer_dtype(values) in ("string", "empty")


def _merge_texts(parts: list[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each value's index among the distinct ids, the sorted ids and the sorting order."""
    arrays = [pa.array(part, pa.large_string()) for part in parts]
    encoded = pa.concat_arrays(arrays).dictionary_encode()
    order = pc.sort_indices(encoded.dictionary)
    ids = encoded.dictionary.take(order).to_numpy(zero_copy_only=False)
    return encoded.indices.to_numpy(), ids, order.to_numpy()


def _merge_objects(parts: list[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Do the same for ids of any type."""
    positions, ids = pd.factorize(np.concatenate([np.asarray(part, object) for part in parts]))
    keys = ids.tolist()
    if pd.api.types.infer_dtype(ids) != "integer":
        keys = [(isinstance(key, str), str(key)) for key in keys]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.int64)
    return positions, ids[order], order


def lookalikes(ids: Iterable[Any]) -> list[tuple[Any, Any]]:
    """Return the pairs of ids that may be two spellings of one."""
    firsts: dict[str, Any] = {}
    pairs = []
    for label in ids:
        first = firsts.setdefault(normalize_label(label), label)
        if first != label:
            pairs.append((first, label))
    return pairs


def text_series(texts: Texts, parameter: str) -> pd.Series:
    """Return a mapping from id to text as a series, with "" where the text is missing."""
    if texts is None:
        return pd.Series(index=build_index([]), dtype=object)
    if isinstance(texts, Mapping):
        texts = pd.Series(list(texts.values()), index=build_index(texts), dtype=object)
    if not isinstance(texts, pd.Series):
        raise TypeError(
            f"{parameter} must map ids to text, as a dict or a Series does; got "
            f"{type(texts).__name__}."
        )
    check_distinct(texts.index, parameter)
    values = map(str, texts.astype(object).where(texts.notna(), "").tolist())
    return pd.Series(list(values), index=texts.index, dtype=object)


def build_text_table(ids: pd.Index, names: pd.Series, descriptions: pd.Series) -> pd.DataFrame:
    """Return ``name`` and ``description`` by id. An id with no name stands as its own."""
    name = names.reindex(ids, fill_value="").to_numpy(object, copy=True)
    unnamed = name == ""
    name[unnamed] = list(map(str, ids.to_numpy()[unnamed]))
    description = descriptions.reindex(ids, fill_value="").to_numpy(object)
    return pd.DataFrame({"name": name, "description": description}, index=ids, dtype=object)


def build_vector_frame(features: Any) -> pd.DataFrame:
    """Return per-entity vectors as a frame indexed by id; an array's row ``i`` is the id ``i``."""
    try:
        if isinstance(features, Mapping | pd.Series):
            ids = build_index(features.keys())
            features = pd.DataFrame(np.stack([row for _, row in features.items()]), index=ids)
        frame = pd.DataFrame(features, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"features must give each entity a vector of numbers, all of one length: {error}"
        ) from error
    check_distinct(frame.index, "features")
    broken = frame.index[~np.isfinite(frame.to_numpy()).all(axis=1)]
    if len(broken):
        raise ValueError(f"features has a NaN or infinite value for the entity {broken[0]!r}.")
    return frame


def align_vectors(vectors: pd.DataFrame, ids: pd.Index) -> np.ndarray:
    """Return the vectors in the order of the entity table."""
    rows = vectors.index.get_indexer(ids)
    if (rows < 0).any():
        raise ValueError(
            f"features has no vector for {(rows < 0).sum()} entities, such as "
            f"{ids[rows < 0][0]!r}. Pass a dict or a DataFrame indexed by entity id; a plain "
            "array serves only when the ids are its row numbers."
        )
    return vectors.to_numpy()[rows]


def check_distinct(ids: pd.Index, parameter: str) -> None:
    """Raise if the table that was passed as ``parameter`` repeats an id."""
    if ids.has_duplicates:
        raise ValueError(f"{parameter} has the id {ids[ids.duplicated()][0]!r} more than once.")


def normalize_label(label: Any) -> str:
    """Return a key that spellings share if they differ in case, spaces or letters' widths."""
    key = " ".join(unicodedata.normalize("NFKC", str(label)).split()).removesuffix(".")
    return key if "://" in key else key.casefold()  # IRIs may differ by case alone
