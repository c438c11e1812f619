"""What the timings share: the device, the text, PyKEEN's model and the machine's own rate."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from runs import load, timed
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch
from torch.utils.flop_counter import FlopCounterMode

import kgcomplete as kg
from kgcomplete._devices import resolve_device, select_dtype

GRAPH = "fb15k-237"
DEVICE = resolve_device("auto")
TRAINING_TYPE = select_dtype("auto", DEVICE)


def cached_completer(name: str) -> tuple[Bunch, Pipeline]:
    """Return a graph's splits, and a ``make_completer()`` that has no text left to encode."""
    data, model = load(name), kg.make_completer(random_state=0)
    model[:-1].fit_transform(data.train)
    return data, model


def pykeen_complex(graph: kg.KnowledgeGraph, width: int) -> tuple[Any, Any]:
    """Return PyKEEN's ComplEx with ``width`` real numbers an entity, and its triples."""
    from pykeen.models import ComplEx
    from pykeen.triples import TriplesFactory

    ids = ({label: n for n, label in enumerate(t.index)} for t in (graph.entities, graph.relations))
    factory = TriplesFactory(torch.tensor(graph.codes), *ids, create_inverse_triples=True)
    small = partial(torch.nn.init.normal_, std=0.01)
    model = ComplEx(
        triples_factory=factory,
        embedding_dim=width // 2,
        loss="crossentropy",
        regularizer=None,
        entity_initializer=small,
        relation_initializer=small,
        random_seed=0,
    )
    return model.to(DEVICE), factory


def against(ours: float, **peers: float) -> dict[str, dict[str, float]]:
    """Return a row for each side, with how many times as fast kgcomplete is."""
    rows = {name: {"seconds": seconds, "ratio": seconds / ours} for name, seconds in peers.items()}
    return {"kgcomplete": {"seconds": ours}, **rows}


def product_flops(call: Callable[[], Any]) -> int:
    """Count the operations of a call's matrix products."""
    with FlopCounterMode(display=False) as count:
        call()
    return count.get_total_flops()


@torch.no_grad()
def rate(flops: float, seconds: float, dtype: torch.dtype) -> dict[str, float]:
    """Return a rate beside the machine's best, on a large square product."""
    size = 2048 if DEVICE.type == "cpu" else 8192
    square = torch.randn(size, size, dtype=dtype, device=DEVICE)
    best = 2 * size**3 / min(timed(lambda: square @ square)[1] for _ in range(8))
    return {"GFLOPS": flops / seconds / 1e9, "best": best / 1e9, "share": flops / seconds / best}
