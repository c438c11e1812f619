"""Training a fitted module on more facts, among enough of the old that it does not forget them."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...graph import FactIndex, GraphDelta, IndexedGraph, add_inverse_triples
from ...training import GraphNet
from ._assembly import connect_graph


class _Schedule(NamedTuple):
    epoch_fraction: float  # of the epochs that were trained
    lr_factor: float
    replay: int  # old rows for each new one


_REFIT = _Schedule(0.5, 1.5, 20)  # AdaGrad has slowed every row by now
_UPDATE = _Schedule(0.3, 0.3, 3)
_NEW_RELATION = _Schedule(0.5, 0.15, 20)  # its large gradients would overwrite the shared weights
_MIN_STEPS = 10
_SAMPLED_BATCHES = 4


def fine_tune_on_held_out(net: GraphNet, graph: IndexedGraph, held_out: np.ndarray) -> None:
    """Continue a fit on a graph whose training triples now include those that were ``held_out``."""
    connect_graph(net.module_, net.settings_, graph.fact_index)
    _fine_tune(net, graph, held_out, _REFIT, "Learning held-out facts")


def fine_tune_on_delta(net: GraphNet, delta: GraphDelta, trained: FactIndex) -> None:
    """Train a resized module, whose optimiser is new, on the facts that ``trained`` lacks."""
    graph, new_facts = delta.graph, delta.new_facts
    connect_graph(net.module_, net.settings_, graph.fact_index)
    if net.settings_["optimizer"] == "adagrad":
        _restore_step_sizes(net, graph, trained)
    counts = np.bincount(graph.train_triples[:, 1])
    has_new_relation = (np.bincount(new_facts[:, 1], minlength=len(counts)) > counts / 2).any()
    schedule = _NEW_RELATION if has_new_relation else _UPDATE
    _fine_tune(net, graph, new_facts, schedule, "Learning new facts")


def _fine_tune(
    net: GraphNet, graph: IndexedGraph, new: np.ndarray, schedule: _Schedule, description: str
) -> None:
    batches, edges = net.build_batches(graph), graph.fact_index.find_edges(add_inverse_triples(new))
    batches.focus_on(torch.from_numpy(edges).to(batches.device), schedule.replay * len(edges))
    n_epochs = math.ceil(max(schedule.epoch_fraction * net.best_epoch_, _MIN_STEPS / len(batches)))
    lr_factor = schedule.lr_factor
    if net.settings_["optimizer"] == "adam":  # its steps do not shrink as training goes on
        lr_factor = min(lr_factor, _UPDATE.lr_factor)
    net.continue_training(batches, n_epochs, lr_factor, description)


def _restore_step_sizes(net: GraphNet, graph: IndexedGraph, trained: FactIndex) -> None:
    """Estimate the squared gradients that AdaGrad had summed, which a saved model does not hold.

    With none, its first steps would undo the fit. A table's row has summed in proportion to its
    facts, so a new entity or relation still learns fast.
    """
    module, batches = net.module_.train(), net.build_batches(graph)
    batches.focus_on(batches.query_starts[:1], _SAMPLED_BATCHES * batches.batch_size - 1)
    sample = batches.shuffle()[:_SAMPLED_BATCHES]
    tables = {id(table) for table in module.get_tables()}
    totals: dict[Tensor, Tensor] = {}
    for chosen in sample:
        module.zero_grad()
        net.train_step_single(batches.build_batch(chosen))
        for parameter in module.parameters():
            if (gradient := parameter.grad) is not None:
                squares = (gradient.coalesce().values() if gradient.is_sparse else gradient) ** 2
                squares = squares.sum(dim=0).mean() if id(parameter) in tables else squares
                totals[parameter] = totals.get(parameter, 0) + squares

    per_edge = net.best_epoch_ * batches.n_rows / len(batches.answers) / sample.numel()
    by_relation = np.bincount(trained.relations, minlength=trained.n_directed_relations)
    for name, parameter in module.named_parameters():
        if parameter not in totals:
            continue
        if id(parameter) in tables:
            counts = trained.degrees if name in ("entities", "biases") else by_relation
            uses: Tensor | int = _pad_counts(counts, parameter)[:, None] + 1
            sums = totals[parameter] * uses
        else:  # a unit that the sample left idle must not take a full step
            sums = (totals[parameter] + 0.1 * totals[parameter].mean()) * len(trained.answers)
        net.optimizer_.get_state(parameter, "sum").add_(sums * per_edge)


def _pad_counts(counts: np.ndarray, table: Tensor) -> Tensor:
    return torch.from_numpy(np.pad(counts, (0, len(table) - len(counts)))).to(table)
