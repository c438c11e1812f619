"""Run a HanLP multi-task model over texts."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import torch
lazy from hanlp.common.dataset import SortingSamplerBuilder

from ..._devices import resolve_device, select_dtype
from .._pretrained._hub import ModelName
from ._loading import BUILTIN, isolate_hanlp, load_parser
from ._parse import Analysis
from ._words import correct_lemma, split_sentences, split_words
lazy from ._roles import RoleDecoder

_PIECES_PER_BATCH = 1000
_CHARACTERS_PER_SAVE = 100_000
# The variant to take where a model has several. DM is the scheme of the PGE-WGCN paper.
_PREFERRED_TASKS = {"tok": "tok/fine", "lem": "lem", "dep": "dep", "sdp": "sdp/dm", "srl": "srl"}


class HanLPParser:
    """A loaded model.

    Attributes
    ----------
    tasks : dict
        The model's own name for each of "tok", "lem", "dep", "sdp" and "srl" that it has. A model
        with no "tok" is taken to be English.
    """

    def __init__(
        self,
        model: ModelName,
        device: str = "auto",
        verbose: bool = False,
        encoder_revision: str | None = None,
    ) -> None:
        resolved = resolve_device(device)
        self._component = load_parser(model, verbose, encoder_revision)
        self.tasks = _find_tasks(self._component.tasks)
        self._component.model.to(resolved)
        # Only the built-in model's accuracy has been measured in bfloat16.
        if model == BUILTIN and resolved.type == "cpu":
            encoder = self._component.model.encoder.to(select_dtype("auto", resolved))
            encoder.register_forward_hook(lambda module, inputs, hidden: hidden.float())

        # True of the built-in model, and of any other that its training script made.
        self._enhanced_ud = {"sdp", "dep", "srl"} <= self.tasks.keys() and (
            "nsubj" in self._component[self.tasks["sdp"]].vocabs["rel"].token_to_idx
        )
        with isolate_hanlp():
            self._tune_tasks(resolved)

    def _tune_tasks(self, device: torch.device) -> None:
        for task in self._component.tasks.values():
            task.sampler_builder = SortingSamplerBuilder(batch_max_tokens=_PIECES_PER_BATCH)
        if self._enhanced_ud:
            roles = self._component[self.tasks["srl"]]
            if roles.config.get("crf") is False:
                roles.decode_output = RoleDecoder(roles.vocabs["srl"].idx_to_token, device)

    def analyse_texts(self, texts: list[str]) -> Iterator[tuple[list[str], list[list[Analysis]]]]:
        """Yield groups of the texts, with the analyses of each text's sentences."""
        for group in _group_texts(sorted(texts, key=len)):
            split: list[list[Any]] = [split_sentences(text) for text in group]
            if "tok" not in self.tasks:
                split = [list(filter(None, map(split_words, sentences))) for sentences in split]
            analyses = iter(self.analyse([one for sentences in split for one in sentences]))
            yield group, [list(islice(analyses, len(sentences))) for sentences in split]

    def analyse(self, sentences: list[str] | list[list[str]]) -> list[Analysis]:
        """Parse sentences: strings for a model with a tokenizer, and else lists of words."""
        if not sentences:
            return []
        with isolate_hanlp(), torch.inference_mode():
            document = self._component(sentences, tasks=sorted(set(self.tasks.values())))
        names = {"tok": "tok"} | self.tasks
        columns = {task: document[task if name == "ud" else name] for task, name in names.items()}
        if "lem" in columns and "tok" not in self.tasks:
            columns["lem"] = [
                list(map(correct_lemma, words, guesses, strict=True))
                for words, guesses in zip(columns["tok"], columns["lem"], strict=True)
            ]
        return [
            dict(zip(columns, row, strict=True), enhanced_ud=self._enhanced_ud)
            for row in zip(*columns.values(), strict=True)
        ]


def _find_tasks(names: Collection[str]) -> dict[str, str]:
    # The multilingual models' "ud" task writes the tree and the lemmas under their usual names.
    found = dict.fromkeys(["lem", "dep"], "ud") if "ud" in names else {}
    for task, preferred in _PREFERRED_TASKS.items():
        matches = [name for name in names if name.split("/")[0] == task]
        if matches:
            found[task] = preferred if preferred in matches else matches[0]
    return found


def _group_texts(texts: list[str]) -> Iterator[list[str]]:
    start = size = 0
    for stop, text in enumerate(texts, 1):
        size += len(text)
        if size >= _CHARACTERS_PER_SAVE or stop == len(texts):
            yield texts[start:stop]
            start, size = stop, 0
