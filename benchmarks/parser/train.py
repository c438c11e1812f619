"""Train the built-in parser: ``python benchmarks/parser/train.py EWT_FOLDER OUTPUT_FOLDER``."""

import argparse
import gc
import random
import time
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from losses import TASK_WEIGHTS, task_losses
from network import build_parser, save_parser
from targets import Batch, collect_labels, make_batches
from torch import nn
from treebank import read_split

WARM_UP_SHARE = 0.04


def make_optimizer(
    model: Any, steps: int
) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler]:
    """AdamW, with rates that rise briefly and then fall to zero in a straight line."""
    groups = [
        {"params": [weight for weight in part.parameters() if weight.requires_grad], "lr": rate}
        for part, rate in ((model.encoder, 6e-4), (model.decoders, 3e-3))
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)

    def share_of_rate(step: int) -> float:
        return min((step + 1) / steps / WARM_UP_SHARE, (1 - step / steps) / (1 - WARM_UP_SHARE))

    return optimizer, torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_rate)


def train_epoch(
    model: nn.Module,
    batches: list[Batch],
    optimizer: torch.optim.Optimizer,
    schedule: torch.optim.lr_scheduler.LRScheduler,
) -> dict[str, float]:
    """Take one step a batch, and return each task's mean loss."""
    trained = [weight for group in optimizer.param_groups for weight in group["params"]]
    means: Counter[str] = Counter()
    for batch in random.sample(batches, len(batches)):
        with torch.autocast("cpu", torch.bfloat16):
            losses = task_losses(model, batch)
        torch.stack([TASK_WEIGHTS[task] * loss for task, loss in losses.items()]).sum().backward()
        nn.utils.clip_grad_norm_(trained, 5.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        means.update({task: loss.item() / len(batches) for task, loss in losses.items()})
    return dict(means)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("treebank", type=Path)
    options.add_argument("output", type=Path)
    options.add_argument("--epochs", type=int, default=11)
    options.add_argument("--dropout", type=float, default=0.05)
    options.add_argument("--batch-pieces", type=int, default=500)
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    random.seed(arguments.seed)
    torch.manual_seed(arguments.seed)
    torch.set_flush_denormal(True)

    sentences = read_split(arguments.treebank, "train")
    labels = collect_labels(sentences)
    parser = build_parser(labels, arguments.dropout)
    model = parser.model.train()
    for weight in model.encoder.transformer.encoder.parameters():
        if not weight.requires_grad:  # Autocast would convert these again at every step.
            weight.data = weight.data.bfloat16()
    # The fused kernel's backward pass is slow in bfloat16 on a CPU.
    model.encoder.transformer.set_attn_implementation("eager")
    tokenize = parser.config.encoder.transform()
    batches = list(make_batches(sentences, labels, tokenize, arguments.batch_pieces))
    optimizer, schedule = make_optimizer(model, arguments.epochs * len(batches))
    gc.freeze()
    for epoch in range(1, arguments.epochs + 1):
        losses = train_epoch(model, batches, optimizer, schedule)
        report = ", ".join(f"{task} {loss:.3f}" for task, loss in losses.items())
        print(f"epoch {epoch}, {time.process_time():.0f} CPU seconds: {report}", flush=True)
        save_parser(parser, arguments.output)


if __name__ == "__main__":
    main()
