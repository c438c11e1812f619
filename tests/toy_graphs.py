"""Small graphs with a planted structure."""

import numpy as np
import torch

import kgcomplete as kg

TOPICS = {
    "sea": ["shark", "whale", "dolphin", "octopus", "coral", "squid"],
    "music": ["guitar", "violin", "piano", "trumpet", "drum", "flute"],
    "food": ["bread", "cheese", "soup", "pasta", "salad", "cake"],
    "sky": ["planet", "comet", "galaxy", "moon", "asteroid", "star"],
}


def quick(**parameters):
    return kg.ConvTransE(**{"max_epochs": 3, "random_state": 0, "verbose": 0, **parameters})


def random_triples(n_entities=40, n_relations=3, n_triples=300, seed=0):
    random = np.random.default_rng(seed)
    rows = random.integers([n_entities, n_relations, n_entities], size=(n_triples, 3))
    return [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in np.unique(rows, axis=0)]


def citizens(n_people=300, n_cities=60, n_countries=30, seed=0):
    """People are citizens of the country that their birthplace lies in."""
    random = np.random.default_rng(seed)
    triples = [(f"city{c}", "lies in", f"country{c % n_countries}") for c in range(n_cities)]
    for person, city in enumerate(random.integers(n_cities, size=n_people)):
        triples.append((f"person{person}", "born in", f"city{city}"))
        triples.append((f"person{person}", "citizen of", f"country{city % n_countries}"))
        triples.append((f"person{person}", "knows", f"person{random.integers(n_people)}"))
    return kg.KnowledgeGraph(
        triples, names={"person0": "Twin", "person1": "Twin", "person2": "Ada"}
    )


def described_topics(per_topic=24, n_test=4, seed=0):
    """Items about a topic. A test item has no training triple: only its text tells its topic."""
    random = np.random.default_rng(seed)
    ids = iter(random.permutation(per_topic * len(TOPICS)))
    train, test, descriptions = [], [], {}
    for topic, words in TOPICS.items():
        for number in range(per_topic):
            item = f"item{next(ids)}"
            descriptions[item] = "The {} met a {} near the {}.".format(
                *random.permutation(words)[:3]
            )
            (test if number < n_test else train).append((item, "about", topic))
    graph = kg.KnowledgeGraph(train + test, descriptions)
    return graph[: len(train)], graph[len(train) :]


class FlatEncoder(torch.nn.Linear):
    """A user's encoder. Saved fixtures refer to it by this name."""

    def __init__(self, shape, embedding_dim):
        super().__init__(shape[0], embedding_dim)
