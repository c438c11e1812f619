"""Loss and validation MRR by epoch."""

from typing import Any, Self

import numpy as np

from ._canvas import BLUE, GREY, ORANGE, Display
lazy from ..inference import get_conv_transe


class LearningCurveDisplay(Display):
    """Conv-TransE's training loss and validation MRR by epoch, before any re-ranking.

    Parameters
    ----------
    train_loss : array of shape (n_epochs,)
    valid_mrr : array of shape (n_epochs,), optional
    best_epoch : int, optional
        The epoch whose weights were kept, counted from 1.

    Attributes
    ----------
    ax_, figure_
        The axes of the loss, and their figure.
    mrr_ax_ : matplotlib Axes or None
    """

    def __init__(
        self, train_loss: Any, valid_mrr: Any = None, best_epoch: int | None = None
    ) -> None:
        self.train_loss = train_loss
        self.valid_mrr = valid_mrr
        self.best_epoch = best_epoch

    @classmethod
    def from_estimator(cls, model: Any, *, ax: Any = None) -> Self:
        """Plot the history of a fitted estimator, pipeline or search."""
        net = get_conv_transe(model, "learning curve")
        loss = np.array(net.history[:, "train_loss"])
        if "valid_mrr" not in net.history[0]:
            return cls(loss).plot(ax)
        return cls(loss, np.array(net.history[:, "valid_mrr"]), net.best_epoch_).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        ax = self._prepare_axes(ax)
        epochs = np.arange(1, len(self.train_loss) + 1)
        marker = "." if len(epochs) < 30 else None
        lines = ax.plot(epochs, self.train_loss, color=ORANGE, marker=marker, label="Training loss")
        ax.set(xlabel="Epoch", ylabel="Training loss")
        ax.locator_params(axis="x", integer=True)
        self.mrr_ax_ = None
        if self.valid_mrr is not None:
            self.mrr_ax_ = twin = ax.twinx()
            lines += twin.plot(
                epochs, self.valid_mrr, color=BLUE, marker=marker, label="Validation MRR"
            )
            twin.set(ylabel="Validation MRR", ylim=(0, None))
            twin.spines["top"].set_visible(False)
        if self.best_epoch:
            lines.append(ax.axvline(self.best_epoch, color=GREY, ls=":", label="Epoch kept"))
        ax.legend(
            handles=lines, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False
        )
        return self
