"""Each entity's encoded features, and their part of its vector."""

import torch
from torch import Tensor, nn

_ENTITIES_PER_BLOCK = 2048


class FeatureProjection(nn.Module):
    """One feature's part of an entity's vector: its encoder's output through a linear layer.

    ``source`` is an encoder of entity positions, or the outputs themselves. Once frozen, the
    module looks outputs up and needs no encoder. With ``rescale``, an encoder's outputs are
    centred and brought to about unit length, as features without an encoder are.
    """

    outputs: Tensor

    def __init__(
        self, source: nn.Module | Tensor, n_entities: int, dim: int, rescale: bool
    ) -> None:
        super().__init__()
        self.n_entities = n_entities
        self.encoder = None
        if isinstance(source, nn.Module):
            self.encoder = source
            with torch.no_grad():
                source = source.eval()(torch.zeros(1, dtype=torch.int64))
            if rescale:
                self.encoder = nn.Sequential(self.encoder, _Rescale(source[0].numel()))
        self.frozen = self.encoder is None
        self.register_buffer("outputs", source.half(), persistent=False)
        self.projection = nn.Linear(source.shape[-1], dim, bias=False)

    def forward(self, entities: Tensor, relations: Tensor | None = None) -> Tensor:
        """Return ``(batch, dim)``. ``relations`` attends over outputs that have several rows."""
        if self.frozen or self.encoder is None:
            outputs = self.outputs.index_select(0, entities).float()
        else:
            distinct, copies = entities.unique(return_inverse=True)
            # Few distinct shapes keep compiled kernels reusable, and BatchNorm needs two rows.
            n_rows = len(distinct)
            if n_rows < self.n_entities or n_rows == 1:
                n_rows += -n_rows % (64 if n_rows > 256 else 8)
            padded = distinct[torch.arange(n_rows, device=entities.device) % len(distinct)]
            outputs = self.encoder(padded).float().index_select(0, copies)
        if outputs.ndim == 2:
            return self.projection(outputs)
        if relations is None:
            return self.projection(outputs.mean(dim=1))
        attention = (outputs * relations[:, None]).sum(dim=2, keepdim=True).softmax(dim=1)
        return self.projection((attention * outputs).sum(dim=1))

    @torch.no_grad()
    def freeze(self) -> None:
        """Store every entity's output as the encoder gives it now, and stop training it."""
        if self.encoder is not None:
            entities = torch.arange(self.n_entities, device=self.outputs.device)
            blocks = entities.split(_ENTITIES_PER_BLOCK)
            self.outputs = torch.cat([self.encoder.eval()(block).half() for block in blocks])
        self.frozen = True

    def release(self) -> dict[str, Tensor]:
        """Freeze, drop the encoder with its inputs, and return its weights."""
        self.freeze()
        encoder, self.encoder = self.encoder, None
        return {} if encoder is None else encoder.state_dict()


class _Rescale(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(size, affine=False)

    def forward(self, outputs: Tensor) -> Tensor:
        standard = self.norm(outputs.float().flatten(1)).view_as(outputs)
        return standard * outputs.shape[-1] ** -0.5
