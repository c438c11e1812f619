"""What training minimises."""

from torch import Tensor, nn

from ._batches import Batch
from ._losses import binary_loss, softmax_loss
from ._model import ConvTransEModule, Output


class Objective(nn.Module):
    """The loss of finding a query's answers, plus the architecture's penalty."""

    def __init__(
        self, binary: bool, smoothing: float, regularization: float, relation_loss: float
    ) -> None:
        super().__init__()
        self.binary = binary
        self.smoothing = smoothing
        self.regularization = regularization
        self.relation_loss = relation_loss

    def forward(self, output: Output, batch: Batch, module: ConvTransEModule) -> Tensor:
        if self.binary:
            loss = binary_loss(output.logits, batch.targets, self.smoothing)
        else:
            loss = softmax_loss(
                output.logits, batch.targets, self.smoothing, batch.log_q_correction
            )
        penalty = module.compute_penalty(
            output, batch.relations, self.regularization, self.relation_loss
        )
        # The binary loss is a mean over candidates too, so its other terms shrink alike.
        return loss + penalty / (output.logits.shape[1] if self.binary else 1)
