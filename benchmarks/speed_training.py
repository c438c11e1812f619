"""Training, beside a plain PyTorch loop and PyKEEN."""

import contextlib
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Any

import numpy as np
import torch
from plain_loop import PlainConvTransE, plain_steps
from runs import Result, clock, load, timed
from sklearn.utils import Bunch
from skorch.callbacks import Callback
from speed_setup import (
    DEVICE,
    GRAPH,
    TRAINING_TYPE,
    against,
    cached_completer,
    product_flops,
    pykeen_complex,
    rate,
)

import kgcomplete as kg
from kgcomplete.graph import FactIndex
from kgcomplete.ranking import Scorer, compute_filtered_ranks

TARGET_MRR = 0.30
PEER_PATIENCE = 10  # a peer is stopped after so many times our seconds
# Both were chosen on validation triples.
SHORT_FIT = {"embedding_dim": 64, "max_epochs": 1}
QUICK_PIPELINE = {
    "model__estimator__embedding_dim": 128,
    "model__estimator__max_epochs": 2,
    "model__shortlist_size": 128,
}


class Enough(Exception):
    pass


class Stopwatch(Callback):
    """Ends a fit after some batches or its first epoch, and notes when those began."""

    def __init__(self, n_batches: int | None = None) -> None:
        self.n_batches = n_batches

    def on_train_begin(self, net: Any, **kwargs: Any) -> None:
        self.done, self.start = 0, clock()

    def on_batch_end(self, net: Any, **kwargs: Any) -> None:
        self.done += 1
        if self.done == self.n_batches:
            raise Enough

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        raise Enough


def index_of(graph: kg.KnowledgeGraph) -> FactIndex:
    return FactIndex(graph.codes, len(graph.entities), len(graph.relations))


def plain_epoch(graph: kg.KnowledgeGraph) -> float:
    facts = index_of(graph)
    model = PlainConvTransE(facts.n_entities, 2 * facts.n_relations).to(DEVICE)
    optimizer = torch.optim.Adagrad(model.parameters(), lr=0.001)
    list(islice(plain_steps(model, optimizer, facts), 3))  # warms up
    return timed(lambda: list(plain_steps(model, optimizer, facts)))[1]


def our_epoch(estimator: kg.ConvTransE, graph: kg.KnowledgeGraph) -> tuple[float, Result]:
    """Return the seconds of an epoch over all the facts, and its rate of matrix products."""

    def train(n_batches: int | None) -> Stopwatch:
        watch = Stopwatch(n_batches)
        with contextlib.suppress(Enough):
            estimator.set_params(callbacks=[watch], validation_fraction=0).fit(graph)
        return watch

    flops = product_flops(lambda: train(10)) / 10  # which also warms up
    watch = train(None)
    seconds = clock() - watch.start
    return seconds, rate(flops * watch.done, seconds, TRAINING_TYPE)


def epoch(machine: str) -> Result:
    data, completer = cached_completer(GRAPH)
    seconds, paper_rate = our_epoch(kg.make_pge_wgcn("baseline", GRAPH)[-1], load(GRAPH).train)
    rows = against(seconds, plain=plain_epoch(data.train))
    rows["kgcomplete"] |= paper_rate
    seconds, default_rate = our_epoch(kg.ConvTransE(), completer[:-1].fit_transform(data.train))
    return rows | {"ConvTransE() with text": {"seconds": seconds, **default_rate}}


class Peer(Scorer):
    """A peer's logits, ranked by our code, whose time is not counted."""

    shortlist_size = 0

    def __init__(self, score: Callable[[torch.Tensor], torch.Tensor]) -> None:
        self.score = score

    @torch.no_grad()
    def compute_logits(self, queries: np.ndarray) -> torch.Tensor:
        return self.score(torch.from_numpy(queries).to(DEVICE))

    def score_triples(self, directed_triples: np.ndarray) -> np.ndarray:
        raise NotImplementedError("It has no shortlist.")


def plain_epochs(graph: kg.KnowledgeGraph) -> Iterator[Peer]:
    """Train with Adam, as Conv-TransE's authors did: the paper's AdaGrad is far slower."""
    facts = index_of(graph)
    model = PlainConvTransE(facts.n_entities, 2 * facts.n_relations).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003, fused=True)
    while True:
        list(plain_steps(model, optimizer, facts))
        yield Peer(model.eval())


def pykeen_epochs(graph: kg.KnowledgeGraph, lr: float = 0.1) -> Iterator[Peer]:
    from pykeen.training import LCWATrainingLoop

    model, factory = pykeen_complex(graph, 128)
    loop = LCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adagrad(model.parameters(), lr=lr),
        automatic_memory_optimization=False,
    )
    for number in count(1):
        options = {"use_tqdm": False, "pin_memory": False, "continue_training": number > 1}
        loop.train(factory, number, batch_size=256, **options)
        yield Peer(model.eval().score_t)  # it numbers inverse relations as we do


def race(epochs: Iterator[Peer], data: Bunch, limit: float) -> Result:
    """Train until the target or the limit. A peer that ends below the target would need longer."""
    seconds, best, facts = 0.0, 0.0, index_of(data.train)
    while best < TARGET_MRR and seconds < limit:
        peer, spent = timed(lambda: next(epochs))
        seconds += spent
        best = max(
            best, compute_filtered_ranks(peer, data.valid.codes, facts, data.test.codes).mrr()
        )
    return {"seconds": seconds, "MRR": best}


def time_to_mrr(machine: str) -> Result:
    """Time a whole fit without text against the peers' training. Test triples only filter."""
    data = load(GRAPH)
    model = kg.ConvTransE(**SHORT_FIT, random_state=0)
    _, seconds = timed(lambda: model.fit(data.train, X_val=data.valid))
    rows = {
        "kgcomplete": {"seconds": seconds, "MRR": kg.evaluate(model, data.valid, data.test).mrr}
    }
    for name, epochs in (("PyKEEN", pykeen_epochs), ("plain", plain_epochs)):
        rows[name] = race(epochs(data.train), data, PEER_PATIENCE * seconds)
        rows[name]["ratio"] = rows[name]["seconds"] / seconds
    return rows


def quick_pipeline(machine: str) -> Result:
    data, model = cached_completer(GRAPH)
    model.set_params(**QUICK_PIPELINE)
    _, seconds = timed(lambda: model.fit(data.train, model__X_val=data.valid))
    rows = against(seconds, **{"a plain epoch": plain_epoch(data.train)})
    rows["kgcomplete"]["MRR"] = kg.evaluate(model, data.test, data.valid).mrr
    return rows
