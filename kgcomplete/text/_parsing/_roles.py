"""Decode semantic roles as the best well-formed sequence of tags.

HanLP takes each word's best tag by itself, which breaks spans apart, and reads the tags of every
word as if it were a predicate, which is slow.
"""

from typing import Any

import torch
from hanlp.layers.crf.crf import CRF
from hanlp.metrics.chunking.sequence_labeling import get_entities

_FORBIDDEN = -1e4


class RoleDecoder:
    """Stands in for ``decode_output`` of a ``SpanBIOSemanticRoleLabeling`` task with no CRF."""

    def __init__(self, tags: list[str], device: torch.device) -> None:
        self._tags = tags
        self._viterbi = CRF(len(tags), batch_first=True).requires_grad_(False)
        for weight in self._viterbi.parameters():
            weight.zero_()
        for position, tag in enumerate(tags):
            if tag.startswith("I-"):
                self._viterbi.start_transitions[position] = _FORBIDDEN
                other_roles = [previous[2:] != tag[2:] for previous in tags]
                self._viterbi.transitions[other_roles, position] = _FORBIDDEN
        self._viterbi.to(device)

    def __call__(
        self, output: tuple[torch.Tensor, torch.Tensor], mask: Any, batch: Any, decoder: Any
    ) -> list[list[list[tuple[str, int, int]]]]:
        """Return (role, begin, end) spans by sentence and predicate."""
        scores, is_pair = output  # (sentences, predicates, words, tags), and the same less tags
        in_span = is_pair & (scores.amax(dim=-1) > scores[..., self._tags.index("O")])
        is_predicate = in_span.any(dim=-1)
        spans: list[list[Any]] = [[[] for _ in words] for words in batch["token"]]
        if is_predicate.any():
            paths = self._viterbi.decode(scores[is_predicate], is_pair[is_predicate])
            for (sentence, word), path in zip(is_predicate.nonzero().tolist(), paths, strict=True):
                spans[sentence][word] = get_entities([self._tags[tag] for tag in path])
        return spans
