"""What evidence is drawn from."""

import numpy as np

from ..evidence import Context
from ..graph import is_inverse
from ..schema import Constraints


def build_graph_context(constraints: Constraints, tables: dict[str, np.ndarray]) -> Context:
    """Return the context of the graph that ``constraints`` are of, with tables of vectors."""
    graph = constraints.graph
    weights = graph.edge_weights
    return Context(
        graph.fact_index,
        graph.entities.names,
        graph.entities.descriptions,
        tables,
        types=constraints.types if constraints.types.nnz else None,
        attributes=graph.metadata.attributes if graph.metadata.attributes.shape[1] else None,
        hierarchies=constraints.get_relations("acyclic"),
        transitive=constraints.get_relations("transitive"),
        symmetric=constraints.get_relations("symmetric"),
        weights=None if weights is None else weights[~is_inverse(graph.fact_index.relations)],
        target_relations=graph.target_relations,
        n_reference=graph.n_reference_entities,
    )
