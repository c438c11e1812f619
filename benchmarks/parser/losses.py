"""The four tasks' losses from one pass of the encoder, each summed over words."""

from typing import Any

import torch
from targets import IGNORED, Batch
from torch.nn import functional

TASK_WEIGHTS = {"lem": 1.0, "dep": 1.0, "sdp": 0.4, "srl": 0.6}


def task_losses(model: Any, batch: Batch) -> dict[str, torch.Tensor]:
    """Return each task's loss per word."""
    hidden = model.encoder(batch)  # (sentences, 1 + words, width)
    heads = model.decoders
    totals = {
        "lem": _cross_entropy(heads["lem"].classifier(hidden), batch["lem"]),
        "dep": _tree_loss(heads["dep"], hidden, batch),
        "sdp": _graph_loss(heads["sdp"], hidden, batch),
        "srl": _role_loss(heads["srl"], hidden, batch["srl"]),
    }
    return {task: total / len(batch["dep"]) for task, total in totals.items()}


def _cross_entropy(scores: torch.Tensor, gold: torch.Tensor) -> torch.Tensor:
    return functional.cross_entropy(
        scores.flatten(end_dim=-2).float(), gold.flatten(), ignore_index=IGNORED, reduction="sum"
    )


def _arcs_and_label_loss(
    decoder: Any, hidden: torch.Tensor, edges: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    sentence, dependent, head, label = edges.T
    arc_dependent, arc_head, label_dependent, label_head = decoder.apply_mlps(hidden)
    # Labels are scored on the gold edges alone, not on every pair of words.
    left = functional.pad(label_dependent[sentence, dependent], (0, 1), value=1.0)
    right = functional.pad(label_head[sentence, head], (0, 1), value=1.0)
    projected = torch.einsum("ei,lij->elj", left, decoder.rel_attn.weight)
    label_loss = _cross_entropy((projected * right[:, None]).sum(-1), label)
    return decoder.arc_attn(arc_dependent, arc_head).float(), label_loss


def _tree_loss(decoder: Any, hidden: torch.Tensor, batch: Batch) -> torch.Tensor:
    arcs, label_loss = _arcs_and_label_loss(decoder, hidden, batch["dep"])
    sentence, dependent, head, _ = batch["dep"].T
    candidates = arcs[sentence, dependent].masked_fill(~batch["mask"][sentence], -torch.inf)
    return label_loss + _cross_entropy(candidates, head)


def _graph_loss(decoder: Any, hidden: torch.Tensor, batch: Batch) -> torch.Tensor:
    arcs, label_loss = _arcs_and_label_loss(decoder, hidden, batch["sdp"])
    sentence, dependent, head, _ = batch["sdp"].T
    gold = torch.zeros_like(arcs)
    gold[sentence, dependent, head] = 1
    pairs = batch["mask"][:, :, None] & batch["mask"][:, None, :]
    pairs[:, 0] = False
    return label_loss + functional.binary_cross_entropy_with_logits(
        arcs, gold, weight=pairs.float(), reduction="sum"
    )


def _role_loss(decoder: Any, hidden: torch.Tensor, gold: torch.Tensor) -> torch.Tensor:
    scores = decoder(hidden).permute(0, 3, 1, 2)  # (sentences, tags, predicates, words)
    return functional.cross_entropy(scores.float(), gold, ignore_index=IGNORED, reduction="sum")
