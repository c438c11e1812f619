"""skorch's training loop, run on a graph's batches."""

import copy
import dis
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if
from skorch import NeuralNet
from skorch.callbacks import Callback, EpochTimer, PrintLog, ProgressBar
from skorch.history import History
from torch import Tensor

from .._devices import resolve_device, seed_torch, select_dtype
from ..graph import IndexedGraph
from ..nn import OPTIMIZERS, Batch, Batches, ConvTransEModule, Objective
from ._callbacks import (
    Progress,
    StepCallback,
    ValidationScoring,
    build_early_stopping,
    compute_schedule_factor,
    get_callback_state,
    set_callback_state,
)
from ._context import FitContext

type Callbacks = list[tuple[str, Callback]]


class GraphNet(NeuralNet):
    """A ``NeuralNet`` with flat parameters, that trains on an index of facts.

    Subclasses set ``settings_``, and then call ``start_training``, ``train_epochs`` or
    ``continue_training``, and ``end_training``.
    """

    settings_: dict[str, Any]
    module: Callable[..., ConvTransEModule]
    module_: ConvTransEModule
    device: Any
    callbacks: Any
    callbacks_: Callbacks
    history: History
    _context: FitContext

    def __init__(self, **parameters: Any) -> None:
        super().__init__(ConvTransEModule, Objective, train_split=None)
        for name, value in parameters.items():
            setattr(self, name, value)

    # skorch counts every attribute as a parameter, and routes metadata to a splitter.
    _get_param_names = vars(BaseEstimator)["_get_param_names"]
    get_params = BaseEstimator.get_params
    set_params = BaseEstimator.set_params
    get_metadata_routing = BaseEstimator.get_metadata_routing
    __repr__ = BaseEstimator.__repr__

    @available_if(lambda self: False)
    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> None:
        """Not offered: ``kgcomplete.update`` adds facts."""

    def set_module(self, build: Callable[[], ConvTransEModule]) -> None:
        """Put the module that ``build`` returns on the device."""
        self.module, self.initialized_ = build, False
        with self._use_resolved_device():
            self._initialize_module()
        self.module = ConvTransEModule  # the function holds the features

    def start_training(self, context: FitContext) -> None:
        """Give the module a loss, a new optimiser and an empty history."""
        self._context, self.history = context, History()
        with self._use_resolved_device():
            self._initialize_criterion()._initialize_optimizer()
        self._uses_bfloat16 = (
            select_dtype(self.settings_["precision"], context.device) == torch.bfloat16
        )
        self.initialized_ = True

    def train_epochs(
        self, graph: IndexedGraph, validate: Callable[[], tuple[float, float]] | None
    ) -> None:
        """Train with the user's callbacks, and keep the epoch with the best MRR of ``validate``."""
        settings, distributed = self.settings_, self._context.distributed
        batches, n_epochs = self.build_batches(graph), settings["max_epochs"]
        first = [
            ("epoch_timer", EpochTimer()),
            *self._get_pacing("Training", n_epochs * len(batches)),
        ]
        last: Callbacks = []
        if settings["encoder_steps"] is not None:
            first.append(("freeze", StepCallback(self._freeze_encoders)))
        if validate:
            first.append(("validation", ValidationScoring(lambda: distributed.broadcast(validate))))
            first.append(("keep_best", build_early_stopping(n_epochs + 1, load_best=True)))
            if settings["patience"] is not None:
                last.append(("stop", build_early_stopping(settings["patience"])))
        if self.verbose > 1 and distributed.rank == 0:
            first.append(("print_log", PrintLog()))
        self._own_callbacks = first
        self.initialize_callbacks()
        self.callbacks_ = [*self._adapt_callbacks(len(batches), validate is not None), *last]
        self._run("training", batches, n_epochs)
        is_best = [epoch.get("valid_mrr_best", True) for epoch in self.history]
        self.best_epoch_ = int(np.flatnonzero(is_best)[-1]) + 1

    def continue_training(
        self, batches: Batches, n_epochs: int, lr_factor: float, description: str
    ) -> None:
        """Go on training, with no validation, no history and none of the user's callbacks."""
        for group in self.optimizer_.param_groups:  # whatever a user's scheduler has left there
            group["lr"] = self.settings_["lr"] * lr_factor
        history, self.history = self.history, History()
        self.callbacks_ = self._get_pacing(description, n_epochs * len(batches))
        self._run("further-training", batches, n_epochs)
        self.history = history

    def end_training(self) -> None:
        """Free what only training needs, which is as large as the model."""
        self.optimizer_.state.clear()
        self.optimizer_.zero_grad()
        self.callbacks_ = self._own_callbacks = []
        del self._context

    def build_batches(self, graph: IndexedGraph) -> Batches:
        """Return the batches of a graph's training triples, on the device."""
        loss, facts = self.settings_["loss"], graph.fact_index
        *edges, query_starts = (
            torch.from_numpy(column).to(self._context.device)
            for column in (facts.anchors, facts.relations, facts.answers, facts.query_starts)
        )
        return Batches(
            edges,
            query_starts,
            facts.n_entities,
            self.settings_["batch_size"],
            per_query=loss == "binary",
            n_negatives=self.settings_["n_negatives"] if loss == "sampled" else None,
            world_size=self._context.distributed.world_size,
            is_candidate=torch.from_numpy(~graph.is_cold_start),
            weights=None if graph.edge_weights is None else torch.from_numpy(graph.edge_weights),
        )

    def _get_pacing(self, description: str, n_steps: int) -> Callbacks:
        def set_schedule_factor(step: int) -> None:
            self.optimizer_.schedule_factor = compute_schedule_factor(step, n_steps)

        is_shown = self.verbose == 1 and self._context.distributed.rank == 0
        callbacks: Callbacks = [("progress", Progress(description, n_steps, is_shown))]
        if self.module_.has_lr_schedule:
            callbacks.append(("schedule", StepCallback(set_schedule_factor)))
        return callbacks

    def _freeze_encoders(self, step: int) -> None:
        for projection in self.module_.projections_by_feature.values():
            if step >= self.settings_["encoder_steps"] and not projection.frozen:
                projection.freeze()

    def _adapt_callbacks(
        self, n_batches: int, has_validation: bool
    ) -> Iterator[tuple[str, Callback]]:
        for name, callback in self.callbacks_:
            if isinstance(callback, ProgressBar):  # it would count the rows of a dataset
                callback = copy.copy(callback)
                callback.batches_per_epoch = n_batches
            if has_validation or not str(getattr(callback, "monitor", "")).startswith("valid_"):
                yield name, callback
            else:
                message = (
                    f"No facts are held out, so {name} has no {callback.monitor} and is skipped."
                )
                warnings.warn(message, stacklevel=2)

    def _run(self, name: str, batches: Batches, n_epochs: int) -> None:
        self._run_name, self._run_seed = name, self._context.advance_seed()
        self._snapshot = self._context.load_state(name)
        if self._snapshot and self._snapshot["losses"] is None:
            self._restore_snapshot()
            return
        with self._use_resolved_device():
            self.notify("on_train_begin", X=batches, y=None)
            if self._snapshot:  # the rest follows once skorch has begun the interrupted epoch again
                self.history = History(self._snapshot["history"][:-1])
            try:
                self.fit_loop(batches, epochs=n_epochs - len(self.history))
            except KeyboardInterrupt as interrupt:
                if not _is_raised_by_callback(interrupt):
                    raise
            self.notify("on_train_end", X=batches, y=None)
        self._save_snapshot(losses=None)

    def _save_snapshot(self, losses: list[Tensor] | None) -> None:
        """``losses`` are this epoch's so far, or None once the run has ended."""
        if self._context.checkpoint:
            snapshot = {
                "weights": self.module_.state_dict(),
                "optimizer": self.optimizer_.state_dict(),
                "history": self.history.to_list(),
                "callbacks": {name: get_callback_state(own) for name, own in self.callbacks_},
                "losses": losses,
            }
            self._context.checkpoint.save(self._run_name, snapshot)

    def _restore_snapshot(self) -> list[Tensor]:
        snapshot, self._snapshot = self._snapshot, None
        self.module_.load_state_dict(snapshot["weights"])
        self.optimizer_.load_state_dict(snapshot["optimizer"])
        self.history = History(snapshot["history"])
        for name, callback in self.callbacks_:
            set_callback_state(callback, snapshot["callbacks"].get(name, {}))
        return [loss.to(self._context.device) for loss in snapshot["losses"] or []]

    @contextmanager
    def _use_resolved_device(self) -> Iterator[None]:
        """skorch and its callbacks do not know ``"auto"``."""
        requested, self.device = self.device, resolve_device(self.device)
        try:
            yield
        finally:
            self.device = requested

    def get_default_callbacks(self) -> Callbacks:
        """Return the callbacks that run before the user's."""
        return self._own_callbacks

    def initialize_criterion(self) -> Self:
        """Build the loss."""
        settings = self.settings_
        weights = (
            settings[name] for name in ("label_smoothing", "regularization", "relation_loss")
        )
        self.criterion_ = Objective(settings["loss"] == "binary", *weights)
        return self

    def initialize_optimizer(self) -> Self:
        """Build the optimiser, with one group for the layers and one for the tables."""
        module = self.module_
        layers = [weight for child in module.children() for weight in child.parameters()]
        tables = {"params": module.get_tables(), "lr_factor": module.table_lr_factor}
        optimizer = OPTIMIZERS[self.settings_["optimizer"]]
        self.optimizer_ = optimizer([{"params": layers}, tables], self.settings_["lr"])
        return self

    def get_split_datasets(self, X: Batches, y: None = None, **fit_params: Any) -> tuple[Any, None]:
        """Return the batches; ranking, not a loss over batches, validates the model."""
        return X, None

    def get_iterator(self, dataset: Batches, training: bool = False) -> Batches:
        """Return the batches, which shuffle themselves."""
        return dataset

    def train_step_single(self, batch: Batch, **fit_params: Any) -> dict[str, Any]:
        """Compute one batch's loss and gradients, as means over all processes."""
        with torch.autocast(self._context.device.type, torch.bfloat16, self._uses_bfloat16):
            output = self.module_(batch)
            loss = self.criterion_(output, batch, self.module_)
        loss.backward()
        self._context.distributed.average(self.module_, loss := loss.detach())
        return {"loss": loss, "y_pred": output.logits}

    def run_single_epoch(
        self, iterator: Batches | None, training: bool, prefix: str, step_fn: Any, **fit_params: Any
    ) -> None:
        """Run an epoch, or what a snapshot has left of it.

        Each batch has a seed of its own, so a resumed fit needs only the number of those done.
        """
        if iterator is None:
            return
        losses: list[Tensor] = []
        if self._snapshot:
            losses = self._restore_snapshot()
        elif len(self.history) > 1:
            self._save_snapshot(losses)
        context = self._context
        rank, world_size = context.distributed.rank, context.distributed.world_size
        random = np.random.default_rng([self._run_seed, len(self.history)])
        seed_torch(int(random.integers(2**31)), context.device)
        shards = iterator.shuffle()[:, rank::world_size]
        seeds = random.integers(2**31, size=(len(shards), world_size))[:, rank].tolist()
        self.module_.train()
        for step in range(len(losses), len(shards)):
            seed_torch(seeds[step], context.device)
            batch = iterator.build_batch(shards[step].contiguous())
            self.notify("on_batch_begin", batch=batch, training=training)
            result = step_fn(batch)
            losses.append(result["loss"])
            self.notify("on_batch_end", batch=batch, training=training, **result)
            if context.checkpoint and context.checkpoint.is_due:
                self._save_snapshot(losses)
        self._record_losses(losses, iterator.batch_size)

    def _record_losses(self, losses: list[Tensor], batch_size: int) -> None:
        """Read an epoch's losses at once: reading each would make a GPU wait."""
        values = torch.stack(losses).tolist()
        if not np.isfinite(values).all():
            raise FloatingPointError(
                f"Training diverged in epoch {len(self.history)}: the loss is not finite. "
                f"Lower lr, which is {self.settings_['lr']}."
            )
        for record, value in zip(self.history[-1]["batches"], values, strict=True):
            record.update(train_loss=value, train_batch_size=batch_size)
        loss = float(np.mean(values))
        is_best = all(loss < epoch["train_loss"] for epoch in self.history[:-1])
        self.history[-1].update(
            train_batch_count=len(values), train_loss=loss, train_loss_best=is_best
        )


def _is_raised_by_callback(interrupt: KeyboardInterrupt) -> bool:
    """Tell skorch's signal to stop, a ``raise`` in a callback, from Ctrl-C at any instruction."""
    traceback: Any = interrupt.__traceback__
    while traceback.tb_next:
        traceback = traceback.tb_next
    code = traceback.tb_frame.f_code
    is_raise = dis.opname[code.co_code[traceback.tb_lasti]] == "RAISE_VARARGS"
    return is_raise and code.co_name.startswith("on_")
