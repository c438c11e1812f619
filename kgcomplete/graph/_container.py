"""The ``X`` of every step."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from .._errors import InputError, InputWarning
from .._persistence import public
from . import _adapters, _entity_data, _rows, _tables
from ._columns import ROW_ROLES, Columns, by_role, listed
from ._schema import Schema
from ._tables import Texts
from ._values import pivot_literals

# The graph's attributes that hold one value per row, by their column in ``triples``.
_ROW_FIELDS = {"label": "labels", "weight": "weights", "time": "times"}


class EntityFeatures(Mapping[str, Any]):
    """A graph's features by name, each with one row per entity.

    A feature is stored either as its values or as a function from entity positions to values.
    The function lets a fitted pipeline predict without encoding entities that it knows.
    """

    def __init__(self, sources: Mapping[str, Any], n_entities: int) -> None:
        self._sources = dict(sources)
        self._n_entities = n_entities

    def rows(self, name: str, positions: np.ndarray) -> Any:
        """Return a feature's values for the entities at these positions of the table."""
        source = self._sources[name]
        return source(positions) if callable(source) else source[positions]

    def __getitem__(self, name: str) -> Any:
        source = self._sources[name]
        return source(np.arange(self._n_entities)) if callable(source) else source

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)


@public
class KnowledgeGraph:
    """Triples, with the tables of entities and relations that they refer to.

    A graph has one row per triple. Indexing gives a graph of those rows that shares the tables,
    so scikit-learn can split it as it splits an array.

    Parameters
    ----------
    triples : list, array, pandas or polars DataFrame, or networkx graph
        Head, relation and tail, and optionally a true-or-false ``label``, a ``weight`` and a
        ``time``. Ids stay as typed. A frame's columns are found by their usual names, or else
        taken in order. A relation whose tails are decimal numbers or dates is an attribute. A
        networkx graph's edges may have ``relation``, ``weight`` and ``time``, and its nodes
        ``name``, ``description``, ``type`` and attributes.
    descriptions, names : dict or Series, optional
        Text by entity id. An id that is in no triple is still an entity, and a candidate.
        ``descriptions`` may also be a frame of id, name, description, type and attributes.
    features : dict, DataFrame or array, optional
        A vector computed elsewhere for each entity, by id. Row ``i`` of an array is the id ``i``.
    types : dict, Series or DataFrame, optional
        A type or a list of types by entity id, or a frame of ``entity`` and ``type``.
    attributes : DataFrame, optional
        Numbers, dates and categories by entity id, with gaps allowed.
    schema : Schema, optional
        What is declared to hold of the relations.
    relation_names, relation_descriptions : dict or Series, optional
        Text by relation id.
    columns : list or dict, optional
        The frame's columns for ``head``, ``relation``, ``tail`` and perhaps ``label``,
        ``weight`` and ``time``.
    literals, ignored_columns : optional
        What a file reader found besides the facts. See the attributes.

    Attributes
    ----------
    entities, relations : DataFrame
        ``name`` and ``description``, indexed by sorted id. Shared between slices: read only.
    codes : ndarray of shape (n_triples, 3)
        The triples as positions in those tables.
    labels : ndarray of shape (n_triples,) or None
        Whether each row is true. None means that all are.
    weights : ndarray of shape (n_triples,) or None
        How much each row counts. A row of weight 0 is neither a fact nor a false triple.
    times : ndarray of shape (n_triples,) or None
        When each row was stated, in UTC, with NaT for a gap.
    types : DataFrame
        ``entity`` and ``type``, with a row for each type of each entity.
    attributes : DataFrame
        Floats, dates and categories, with the index of ``entities``.
    schema : Schema
    features : mapping
        Per-entity values by name: ``"vectors"`` for those given here, and one per transformer.
    literals : DataFrame or None
        ``head``, ``relation`` and ``value`` of the statements whose object is a value, and neither
        an entity nor its text. Models read only those that are also in ``attributes``.
    ignored_columns : list of str
        Each column of the input that was not read, as ``"source: column"``.
    """

    def __init__(
        self,
        triples: Any,
        descriptions: Any = None,
        names: Texts = None,
        features: Any = None,
        *,
        types: Any = None,
        attributes: Any = None,
        schema: Schema | None = None,
        relation_names: Texts = None,
        relation_descriptions: Texts = None,
        columns: Columns = None,
        literals: pd.DataFrame | None = None,
        ignored_columns: Iterable[str] = (),
    ) -> None:
        given_columns = by_role(columns, ROW_ROLES)
        triples = triples.triples if isinstance(triples, KnowledgeGraph) else triples
        triples, descriptions, types, attributes = map(
            _adapters.to_pandas, (triples, descriptions, types, attributes)
        )
        self.ignored_columns = list(ignored_columns)
        node_tables, listed_ids, is_undirected = [], [], False
        if isinstance(descriptions, pd.DataFrame):
            node_tables.append(("descriptions", _adapters.split_description_frame(descriptions)))
            descriptions = None
        if _adapters.is_network(triples):
            node_tables.append(("nodes", _adapters.read_network_nodes(triples)))
            listed_ids, is_undirected = [_tables.build_index(triples)], not triples.is_directed()
            triples, ignored = _adapters.read_network_edges(triples, given_columns)
            self.ignored_columns += [f"edges: {name}" for name in ignored]
            given_columns = {}
        type_frames = [_entity_data.build_type_frame(types)]
        attribute_frames = [_entity_data.build_attribute_frame(attributes)]
        for source, nodes in node_tables:
            names = nodes.name if names is None else names
            descriptions = nodes.description if descriptions is None else descriptions
            type_frames.append(_entity_data.build_type_frame(nodes.type))
            attribute_frames.append(_entity_data.build_attribute_frame(nodes.attributes))
            self.ignored_columns += [f"{source}: {name}" for name in nodes.ignored_columns]
        rows, ignored = _rows.build_row_frame(triples, given_columns)
        self.ignored_columns += [f"triples: {name}" for name in ignored]

        entity_texts = (
            _tables.text_series(names, "names"),
            _tables.text_series(descriptions, "descriptions"),
        )
        vectors = None if features is None else _tables.build_vector_frame(features)
        listed_ids += [table.index for table in (*entity_texts, vectors) if table is not None]
        rows, values = _rows.split_literal_rows(rows, listed_ids)
        self.literals = None if literals is None else literals[["head", "relation", "value"]]
        if values is not None:
            self.literals = pd.concat([self.literals, values], ignore_index=True)
            attribute_frames.append(pivot_literals(values))
            listed_ids.append(pd.Index(values["head"].unique()))
        self.types = _entity_data.merge_types(type_frames)
        data_ids = {
            "types": pd.Index(type_frames[0]["entity"].unique()),
            "attributes": attribute_frames[0].index,
        }
        entity_ids, (heads, tails) = _tables.encode_columns(
            rows, ["head", "tail"], [*listed_ids, *data_ids.values()]
        )
        relation_ids, (relations,) = _tables.encode_columns(rows, ["relation"], [])
        if not len(entity_ids):
            raise ValueError("The graph is empty: it has no triples and no descriptions.")
        _entity_data.check_id_overlap(data_ids, entity_ids, [heads, tails], listed_ids)

        self.codes = np.stack([heads, relations, tails], axis=1, dtype=np.int64)
        self.labels = _rows.convert_labels(rows["label"], len(rows)) if "label" in rows else None
        self.weights = rows["weight"].to_numpy() if "weight" in rows else None
        self.times = rows["time"].to_numpy() if "time" in rows else None
        self.entities = _tables.build_text_table(entity_ids, *entity_texts)
        relation_texts = (
            _tables.text_series(relation_names, "relation_names"),
            _tables.text_series(relation_descriptions, "relation_descriptions"),
        )
        self.relations = _tables.build_text_table(relation_ids, *relation_texts)
        if not isinstance(rows["tail"].dtype, pd.ArrowDtype):  # the readers have decided already
            _rows.warn_about_text_values(self.codes, self.entities, relation_ids)
        self.attributes = _entity_data.merge_attributes(attribute_frames, entity_ids)
        known_ids = [relation_ids, entity_ids, self.attributes.columns, relation_texts[0].index]
        self.schema = _entity_data.check_schema(schema, known_ids, self.types["type"])
        if is_undirected:
            self.schema |= Schema(symmetric=relation_ids)
        given = {} if vectors is None else {"vectors": _tables.align_vectors(vectors, entity_ids)}
        self.features = EntityFeatures(given, len(entity_ids))
        # False for a wrapped list: there, an unknown id is a mistake and not a new entity.
        self.introduces_entities = True

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "schema" not in state:  # pickled by 0.2.0
            self.weights = self.times = self.literals = None
            self.types = _entity_data.build_type_frame(None)
            self.attributes = pd.DataFrame(index=state["entities"].index)
            self.schema, self.ignored_columns = Schema(), []
        vars(self).update(state)

    @property
    def triples(self) -> pd.DataFrame:
        """``head``, ``relation``, ``tail``, and any ``label``, ``weight`` and ``time``."""
        tables = (self.entities, self.relations, self.entities)
        columns = {
            name: table.index.to_numpy()[codes]
            for name, table, codes in zip(_tables.COLUMNS, tables, self.codes.T, strict=True)
        }
        fields = {column: getattr(self, name) for column, name in _ROW_FIELDS.items()}
        fields = {column: values for column, values in fields.items() if values is not None}
        return pd.DataFrame(columns, dtype=object).assign(**fields)

    @property
    def shape(self) -> tuple[int, int]:
        """``(n_triples, 3)``."""
        return len(self), 3

    def truth(self, y: Any = None) -> np.ndarray:
        """Return whether each row is true: by ``y``, else by the labels, else all are."""
        if y is not None:
            return _rows.convert_labels(y, len(self))
        return np.ones(len(self), dtype=bool) if self.labels is None else self.labels

    def is_fact(self, y: Any = None) -> np.ndarray:
        """Return whether each row states a fact: it is true, and its weight is not 0."""
        return self.truth(y) if self.weights is None else self.truth(y) & (self.weights > 0)

    def texts(self, positions: np.ndarray) -> np.ndarray:
        """Return the text that encoders read for the entities at these positions.

        That is the feature ``"text"`` if a step has made one. Otherwise it is the description,
        after the name if the description does not hold it; with no description, the name or id.
        """
        if "text" in self.features:
            return self.features.rows("text", positions)
        table = self.entities.iloc[positions]
        rows = zip(table.index, table["name"], table["description"], strict=True)
        return np.array([entity_text(*row) for row in rows], dtype=object)

    def with_feature(self, name: str, values: Any | Callable[[np.ndarray], Any]) -> Self:
        """Return the same rows with one more entity feature.

        ``values`` has one row per entity, in the order of ``entities``. It may instead be a
        function from an array of positions to their rows, which is called only when needed.
        """
        n_entities = len(self.entities)
        if not callable(values) and len(values) != n_entities:
            raise ValueError(
                f"The feature {name!r} has {len(values)} rows for {n_entities} entities."
            )
        graph = copy.copy(self)
        graph.features = EntityFeatures({**self.features._sources, name: values}, n_entities)
        return graph

    def with_ids(self, entity_ids: Iterable[Any], relation_ids: Iterable[Any]) -> Self:
        """Return the same graph under other ids, given in the order of its tables."""
        graph = copy.copy(self)
        graph.entities = self.entities.set_axis(_tables.build_index(entity_ids).rename("id"))
        graph.relations = self.relations.set_axis(_tables.build_index(relation_ids).rename("id"))
        entities = dict(zip(self.entities.index, graph.entities.index, strict=True))
        relations = dict(zip(self.relations.index, graph.relations.index, strict=True))
        typed = self.entities.index.get_indexer(self.types["entity"])
        graph.types = self.types.assign(entity=pd.Series(graph.entities.index[typed], dtype=object))
        graph.attributes = self.attributes.set_axis(graph.entities.index)
        graph.schema = self.schema.rename(entities, relations)
        return graph

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple):  # scikit-learn asks for graph[rows, ...]
            rows = rows[0]
        if isinstance(rows, str):
            raise TypeError(f"A graph is indexed by row. For a column, use .triples[{rows!r}].")
        if isinstance(rows, int | np.integer):
            rows = [rows]
        graph = copy.copy(self)
        graph.codes = self.codes[rows]
        for name in _ROW_FIELDS.values():
            if (values := getattr(self, name)) is not None:
                setattr(graph, name, values[rows])
        return graph

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        rows = self.triples.drop(columns=["weight", "time"], errors="ignore")
        return rows.itertuples(index=False, name=None)

    def __repr__(self) -> str:
        counts = {
            "types": self.types["type"].nunique(),
            "attributes": self.attributes.shape[1],
            "schema items": len(self.schema),
        }
        extras = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
        extras += f", features {list(self.features)}" if self.features else ""
        return (
            f"<KnowledgeGraph: {len(self):,} triples, {len(self.entities):,} entities, "
            f"{len(self.relations):,} relations{extras}>"
        )


def entity_text(entity: Any, name: str, description: str) -> str:
    if not description.strip():
        return name
    # An id is often a code that means nothing, and a description often opens with the name.
    if name == str(entity) or name.casefold() in description[: 2 * len(name) + 8].casefold():
        return description
    return f"{name}: {description}"


def as_graph(X: Any, keep_rows: bool = False) -> KnowledgeGraph:
    """Return ``X`` if it is a graph, or else a graph of its triples.

    ``keep_rows`` refuses rows that state attributes, for a caller that returns a result per row.
    """
    graph = X
    if not isinstance(X, KnowledgeGraph):
        graph = KnowledgeGraph(X)
        graph.introduces_entities = False
    # An earlier step of a pipeline may have wrapped the rows.
    if graph.literals is not None and not graph.introduces_entities:
        relations = listed(graph.literals["relation"].unique().tolist())
        message = (
            t"The tails of {relations} are numbers or dates, so their {len(graph.literals):,} rows "
            t"are read as attributes and not as triples."
        )
        if keep_rows:
            raise InputError(message + t" Pass a KnowledgeGraph of the rows, or leave them out.")
        if graph is not X:
            warnings.warn(InputWarning(message), stacklevel=3)
    return graph
