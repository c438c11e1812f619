"""The paper's Conv-TransE as a plain PyTorch loop: the unit that fitting costs are stated in."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from kgcomplete.graph import FactIndex

BATCH_SIZE, DIM, CHANNELS, KERNEL_SIZE = 128, 100, 300, 5


class PlainConvTransE(nn.Module):
    def __init__(self, n_entities: int, n_relations: int) -> None:
        super().__init__()
        self.entities = nn.Embedding(n_entities, DIM)
        self.relations = nn.Embedding(n_relations, DIM)
        self.decoder = nn.Sequential(
            nn.BatchNorm1d(2),
            nn.Conv1d(2, CHANNELS, KERNEL_SIZE, padding="same"),
            nn.BatchNorm1d(CHANNELS),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(CHANNELS * DIM, DIM),
            nn.Dropout(0.5),
            nn.BatchNorm1d(DIM),
            nn.ReLU(),
        )
        nn.init.xavier_normal_(self.entities.weight)
        nn.init.xavier_normal_(self.relations.weight)

    def forward(self, queries: Tensor) -> Tensor:
        pair = torch.stack([self.entities(queries[:, 0]), self.relations(queries[:, 1])], dim=1)
        return self.decoder(pair) @ self.entities.weight.T


def plain_steps(
    model: PlainConvTransE, optimizer: torch.optim.Optimizer, facts: FactIndex
) -> Iterator[None]:
    """Train for one pass over the distinct queries, and yield after each batch."""
    device, queries = model.entities.weight.device, torch.from_numpy(facts.queries)
    model.train()
    for batch in queries[torch.randperm(len(queries))].split(BATCH_SIZE):
        labels = torch.zeros(len(batch), facts.n_entities, device=device)
        labels[tuple(map(torch.from_numpy, facts.get_answers(batch.numpy())))] = 1
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(model(batch.to(device)), labels).backward()
        optimizer.step()
        yield
