"""CPU seconds of schema inference and of reasoning. Usage: python speed_schema.py"""

import time

import numpy as np

from kgcomplete.graph import FactIndex
from kgcomplete.schema import IndexedSchema, Reasoner, infer_indexed_schema

random = np.random.default_rng(0)


def measure_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return f"{time.process_time() - start:.1f} s"


def generate_tree(size):
    children = np.arange(1, size)
    return np.column_stack([children, 0 * children, random.integers(children)])


def generate_facts(size):
    """Return a tree, a symmetric relation and 199 random ones."""
    entity_count = size // 5
    triples = random.integers([0, 2, 0], [entity_count, 201, entity_count], (3 * entity_count, 3))
    triples[:entity_count, 1] = 1
    parts = [generate_tree(entity_count), triples, triples[:entity_count, ::-1]]
    return FactIndex(np.concatenate(parts), entity_count, 201)


def time_reasoner(name, triples, entity_count, candidates):
    schema = IndexedSchema(1, dict.fromkeys([("transitive", 0), ("acyclic", 0)]))
    reasoner = Reasoner(schema, FactIndex(triples, entity_count, 1))
    entailed = measure_seconds(reasoner.find_entailed, candidates)
    selected = measure_seconds(reasoner.select_consistent, candidates, 1000)
    print(f"{name}: find_entailed {entailed}, select_consistent {selected}")


if __name__ == "__main__":
    for size in (10**5, 10**6, 10**7):
        print(f"{size:,} triples: {measure_seconds(infer_indexed_schema, generate_facts(size))}")
    size = 100_000
    candidates = random.integers([size, 1, size], size=(10**6, 3))
    children = np.tile(np.arange(1, size), 2)
    parents = np.maximum(0, children - random.integers(1, 200, len(children)))
    graphs = {
        "warm-up": generate_tree(1000),
        "tree": generate_tree(size),
        "chain": np.column_stack([children, 0 * children, children - 1]),
        "deep graph with two parents each": np.column_stack([children, 0 * children, parents]),
    }
    for name, triples in graphs.items():
        time_reasoner(name, triples, size, candidates)
    schema = IndexedSchema(1, dict.fromkeys([("transitive", 0), ("acyclic", 0)]))
    reasoner = Reasoner(schema, FactIndex(graphs["tree"], size, 1))
    for count in (2000, 20_000):
        seconds = measure_seconds(reasoner.select_consistent, candidates, count)
        print(f"tree, {count:,} selected: select_consistent {seconds}")
