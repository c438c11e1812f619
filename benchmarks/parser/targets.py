"""Turn gold sentences into label sets and padded batches of targets."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from hanlp.common.dataset import PadSequenceDataLoader
from hanlp.components.parsers.ud.lemma_edit import gen_lemma_rule
from hanlp_common.constant import BOS
from treebank import Sentence

IGNORED = -100
Batch = dict[str, torch.Tensor]
Labels = dict[str, dict[str, int]]


def collect_labels(sentences: list[Sentence]) -> Labels:
    """Number each task's labels, leaving out those too rare to learn."""
    roles = _frequent((span[-1] for one in sentences for span in one.roles or []), 100)
    labels = {
        # Most of the rare rules correct a typing error.
        "lem": _frequent((rule for one in sentences for rule in _lemma_rules(one)), 3),
        "dep": _frequent((label for one in sentences for _, label in one.tree), 1),
        "sdp": _frequent(
            (label for one in sentences for heads in one.enhanced for label in heads.values()), 1
        ),
        "srl": ["O", *(f"{prefix}-{role}" for role in roles for prefix in "BI")],
    }
    return {task: {name: i for i, name in enumerate(names)} for task, names in labels.items()}


def make_batches(
    sentences: list[Sentence],
    labels: Labels,
    tokenize: Callable[[dict[str, Any]], dict[str, Any]],
    max_pieces: int,
) -> Iterator[Batch]:
    """Group sentences of like length, with about ``max_pieces`` word pieces a batch."""
    examples = [(one, tokenize({"token": [BOS, *one.words]})) for one in sentences]
    examples.sort(key=lambda example: len(example[1]["token_input_ids"]))
    start = 0
    for stop, (_, pieces) in enumerate(examples, 1):
        if (stop - start) * len(pieces["token_input_ids"]) >= max_pieces or stop == len(examples):
            group, tokenized = zip(*examples[start:stop], strict=True)
            yield _inputs(tokenized) | _targets(group, labels)
            start = stop


def _frequent(names: Iterable[str], least: int) -> list[str]:
    return [name for name, count in Counter(names).most_common() if count >= least]


def _lemma_rules(sentence: Sentence) -> list[str]:
    return list(map(gen_lemma_rule, sentence.words, sentence.lemmas, strict=True))


def _inputs(tokenized: tuple[dict[str, Any], ...]) -> Batch:
    pieces, spans = (
        PadSequenceDataLoader.pad_data([one[field] for one in tokenized], 0, torch.long)
        for field in ("token_input_ids", "token_token_span")
    )
    # Every word is padded to the most pieces of any, so one web address would slow a whole batch.
    return {"token_input_ids": pieces, "token_token_span": spans[:, :, :5].contiguous()}


def _targets(sentences: tuple[Sentence, ...], labels: Labels) -> Batch:
    """Position 0 is the root. Edges are rows of (sentence, dependent, head, label)."""
    width = 1 + max(len(one.words) for one in sentences)
    lemmas = torch.full((len(sentences), width), IGNORED)
    roles = torch.full((len(sentences), width, width), IGNORED)
    tree, enhanced = [], []
    for row, one in enumerate(sentences):
        words = slice(1, 1 + len(one.words))
        lemmas[row, words] = torch.tensor(
            [labels["lem"].get(rule, IGNORED) for rule in _lemma_rules(one)]
        )
        for word, (head, label) in enumerate(one.tree, 1):
            tree.append((row, word, head, labels["dep"][label]))
        for word, heads in enumerate(one.enhanced, 1):
            enhanced += [(row, word, head, labels["sdp"][label]) for head, label in heads.items()]
        if one.roles is not None:
            roles[row, words, words] = labels["srl"]["O"]
            for predicate, begin, end, role in one.roles:
                if f"B-{role}" in labels["srl"]:
                    roles[row, 1 + predicate, 1 + begin] = labels["srl"][f"B-{role}"]
                    roles[row, 1 + predicate, 2 + begin : 1 + end] = labels["srl"][f"I-{role}"]
    return {
        "mask": torch.arange(width) <= torch.tensor([[len(one.words)] for one in sentences]),
        "lem": lemmas,
        "dep": torch.tensor(tree),
        "sdp": torch.tensor(enhanced),
        "srl": roles,
    }
