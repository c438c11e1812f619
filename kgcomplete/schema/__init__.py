"""What holds of a graph's relations, what follows from it, and what will mislead a model."""

lazy from ._constraints import Constraints, add_inferred_schema, drop_refuted_items
lazy from ._indexed import DEPRECATED_ENTITIES, IndexedSchema, Item, build_type_matrix
lazy from ._infer import infer_indexed_schema, infer_schema
lazy from ._inspect import Inspection, inspect_graph
lazy from ._reasoner import Reasoner
