"""A graph of any size with hubs, planted rules and vectors in place of text."""

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

import kgcomplete as kg

COMMUNITY_SIZE, N_TAGS, N_FAMILIES, WIDTH = 100, 1000, 8, 64
KEPT_SHARE, N_TEST = 0.9, 5000
SPARSE_KINDS = ("parent", "group", "grandparent", "parent's group")


def generate(n_entities: int, seed: int = 0, *, sparse: bool = False) -> Bunch:
    """Return ten triples an entity as ``train``, and the planted facts that it leaves out.

    ``test`` is a sample of those, and ``valid`` the rest, which only filters. Each relation below
    comes in eight families, so there are 80. ``sparse=True`` keeps the 32 of ``SPARSE_KINDS``, with
    3.8 triples an entity.
    """
    random = np.random.default_rng(seed)
    everyone = np.arange(n_entities)

    def anyone(share: float = 1) -> np.ndarray:
        return random.integers(n_entities, size=round(share * n_entities))

    def hubs(n_hubs: int, size: int) -> np.ndarray:
        """Draw by Zipf's law from ``n_hubs`` entities."""
        ranks = (n_hubs ** random.random(size)).astype(int) - 1
        return random.permutation(n_entities)[ranks]

    parent, group = anyone(), hubs(n_entities // COMMUNITY_SIZE, n_entities)
    community = everyone // COMMUNITY_SIZE
    friend = (community * COMMUNITY_SIZE + anyone() % COMMUNITY_SIZE) % n_entities
    colleague, tagged, citing = anyone(), anyone(0.9), anyone(0.75)
    # Each is (whose community names the family, heads, tails).
    given = {
        "parent": (everyone, everyone, parent),
        "group": (everyone, everyone, group),
        "friend": (everyone, everyone, friend),
        "colleague": (everyone, everyone, colleague),
        "tag": (tagged, tagged, hubs(N_TAGS, len(tagged))),
        "cites": (citing, citing, hubs(n_entities, len(citing))),
    }
    planted = {
        "child": (everyone, parent, everyone),  # an inverse
        "friend": (everyone, friend, everyone),  # a symmetry
        "has met": (everyone, everyone, colleague),  # an implication
        "grandparent": (everyone, everyone, parent[parent]),  # a chain
        "parent's group": (everyone, everyone, group[parent]),  # a chain that ends at a hub
    }
    if sparse:
        given, planted = (
            {kind: facts[kind] for kind in SPARSE_KINDS if kind in facts}
            for facts in (given, planted)
        )
    kinds = list(given | planted)

    def rows(facts: dict[str, tuple[np.ndarray, ...]]) -> np.ndarray:
        parts = [
            (heads, kinds.index(kind) * N_FAMILIES + community[owners] % N_FAMILIES, tails)
            for kind, (owners, heads, tails) in facts.items()
        ]
        return np.hstack(parts).T

    derived = rows(planted)
    kept = random.random(len(derived)) < KEPT_SHARE
    train, withheld = np.concatenate([rows(given), derived[kept]]), derived[~kept]

    def keys(some: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index(some.T, (n_entities, len(kinds) * N_FAMILIES, n_entities))

    train = train[np.unique(keys(train), return_index=True)[1]]
    withheld = random.permutation(withheld[~np.isin(keys(withheld), keys(train))])
    names = [f"{kind} {family}" for kind in kinds for family in range(N_FAMILIES)]
    heads, relations, tails = np.concatenate([train, withheld]).T
    triples = pd.DataFrame(
        {"head": heads, "relation": pd.Categorical.from_codes(relations, names), "tail": tails}
    )
    centres = random.standard_normal((community.max() + 1, WIDTH), np.float32)
    vectors = centres[community] + random.standard_normal((n_entities, WIDTH), np.float32)
    graph = kg.KnowledgeGraph(triples, features=vectors)
    first, second = len(train), len(train) + min(N_TEST, len(withheld) // 2)
    return Bunch(train=graph[:first], test=graph[first:second], valid=graph[second:])


def generate_hub(n_edges: int, seed: int = 0) -> kg.KnowledgeGraph:
    """Return a hub with ``n_edges`` members, among entities that each know a random other."""
    random, n_entities = np.random.default_rng(seed), round(n_edges / KEPT_SHARE)
    others = random.integers(n_entities, size=n_entities).tolist()
    triples = [(entity, "knows", other) for entity, other in enumerate(others)]
    triples += [(entity, "member of", n_entities) for entity in range(n_edges)]
    vectors = random.standard_normal((n_entities + 1, WIDTH), np.float32)
    return kg.KnowledgeGraph(triples, features=vectors)
