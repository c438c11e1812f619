"""The skorch callbacks of every fit, and the state of callbacks in a checkpoint."""

from collections import Counter, OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np
from skorch import NeuralNet
from skorch.callbacks import Callback, EarlyStopping, EpochTimer
from skorch.utils import noop
from torch import Tensor

from .._progress import progress_bar

_WARM_UP_FRACTION = 0.05


class StepCallback(Callback):
    """Call ``function`` with the index of each batch of a run, before that batch."""

    def __init__(self, function: Callable[[int], None]) -> None:
        self.function = function

    def on_train_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        self.step_ = 0

    def on_batch_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        self.function(self.step_)
        self.step_ += 1


def compute_schedule_factor(step: int, n_steps: int) -> float:
    """Return the learning rate's factor: a short linear warm-up, then a linear decay to 0."""
    progress = (step + 0.5) / n_steps
    return min(progress / _WARM_UP_FRACTION, (1 - progress) / (1 - _WARM_UP_FRACTION))


class ValidationScoring(Callback):
    """Record the ``valid_mrr`` and ``valid_loss`` that ``validate`` returns after each epoch."""

    def __init__(self, validate: Callable[[], tuple[float, float]]) -> None:
        self.validate = validate

    def on_epoch_end(self, net: NeuralNet, **kwargs: Any) -> None:
        (mrr, loss), earlier = self.validate(), net.history[:-1]
        net.history[-1].update(
            valid_loss=loss,
            valid_loss_best=all(loss < epoch["valid_loss"] for epoch in earlier),
            valid_mrr=mrr,
            valid_mrr_best=all(mrr >= epoch["valid_mrr"] for epoch in earlier),
        )


def build_early_stopping(patience: int, load_best: bool = False) -> EarlyStopping:
    """Stop by ``valid_mrr``. The negative threshold gives a tie to the later epoch."""
    return EarlyStopping("valid_mrr", patience, -1e-12, "abs", False, noop, load_best)


class Progress(StepCallback):
    """One bar for a whole run, with the time that is left."""

    def __init__(self, description: str, n_steps: int, verbose: bool) -> None:
        # A resumed fit starts further on.
        super().__init__(lambda step: self.bar_.update(step - self.bar_.n))
        self.description, self.n_steps, self.verbose = description, n_steps, verbose

    def on_train_begin(self, net: NeuralNet, **kwargs: Any) -> None:
        super().on_train_begin(net)
        self.bar_ = progress_bar(self.description, self.n_steps, "batch", self.verbose)

    def on_train_end(self, net: NeuralNet, **kwargs: Any) -> None:
        self.bar_.close()


def get_callback_state(callback: Callback) -> dict[str, Any]:
    """Return a callback's plain state: by skorch's convention, its attributes that end in "_"."""
    if isinstance(callback, EpochTimer):
        return {}
    state = {
        name: value.state_dict() if hasattr(value, "load_state_dict") else value
        for name, value in vars(callback).items()
        if name.endswith("_") and not isinstance(value, type)
    }
    return {name: value for name, value in state.items() if _is_plain(value)}


def set_callback_state(callback: Callback, state: dict[str, Any]) -> None:
    """Invert ``get_callback_state``."""
    for name, value in state.items():
        if hasattr(getattr(callback, name, None), "load_state_dict"):
            getattr(callback, name).load_state_dict(value)
        else:
            setattr(callback, name, value)


def _is_plain(value: Any) -> bool:
    if type(value) in (dict, OrderedDict, Counter):
        return _is_plain([*value.items()])
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | str | np.number | np.bool_ | Tensor)
