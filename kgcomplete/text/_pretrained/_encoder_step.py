"""What the steps that run a pretrained encoder share: parameters, batches and the cache."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import batched
from typing import Any, ClassVar

import numpy as np
import torch

from ..._devices import CPU, resolve_device, select_dtype
from ..._parameters import allow, check_choice, check_integer
from ...graph import KnowledgeGraph
from .._base import EntityTransformer
from .._cache._text_cache import TextCache
from .._cache._workers import check_n_jobs, run_on_workers
from .._language import check_language
from ._hub import ModelName, PretrainedModel, check_model_name

# From a batch of texts and their token ids to one row per text.
type EncodeBatch = Callable[[list[str], list[list[int]]], torch.Tensor]

_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 16384
_TEXTS_SORTED_TOGETHER = 16384
_MAX_CHARACTERS_PER_TOKEN = 100
_MAX_TOKENS = 2**16  # for a model with no table of positions


@dataclass(eq=False, repr=False)
class PretrainedEncoderStep(EntityTransformer):
    """A step whose feature is a frozen encoder's output for each entity's text."""

    model: ModelName
    max_length: int | None = None
    device: str = "auto"
    precision: str = "auto"
    batch_tokens: int | None = None
    verbose: bool = True
    n_jobs: int | None = None
    _: KW_ONLY
    revision: str | None = None

    # The models to suggest for text that the chosen one cannot read.
    _other_languages: ClassVar[str]
    _precisions: ClassVar[tuple[str, ...]] = ("auto", "float32", "bfloat16")

    @abstractmethod
    def _load(
        self, model: PretrainedModel, tokenizer: Any, dtype: torch.dtype, device: torch.device
    ) -> tuple[EncodeBatch, int]:
        """Return the function that computes the feature, and the most tokens that it reads."""

    def check_parameters(self) -> None:
        check_model_name("model", self.model, self.revision)
        allow(partial(check_integer, minimum=3), None)("max_length", self.max_length)
        allow(check_integer, None)("batch_tokens", self.batch_tokens)
        check_choice("precision", self.precision, self._precisions)
        check_n_jobs(self.n_jobs)
        resolve_device(self.device)

    def prepare(self, graph: KnowledgeGraph) -> None:
        model = PretrainedModel(self.model, self.revision)
        advice = f"Give {type(self).__name__} a multilingual or Chinese model, such as "
        check_language(graph, model, advice + self._other_languages)
        self.revision_ = model.revision

    def encode(self, graph: KnowledgeGraph, positions: np.ndarray) -> np.ndarray:
        model = PretrainedModel(self.model, self.revision_)
        dtype = self._select_dtype()
        max_length = self.max_length and int(self.max_length)
        settings = {"revision": model.revision, "max_length": max_length, "dtype": str(dtype)}
        compute = run_on_workers(partial(self._compute, model, dtype), self.n_jobs)
        cache = TextCache(self.feature_name, settings, self.verbose)
        return cache.arrays(graph.texts(positions), compute)

    def _select_dtype(self) -> torch.dtype:
        if self.precision == "int8":
            return torch.int8
        return select_dtype(self.precision, resolve_device(self.device))

    def _compute(
        self, model: PretrainedModel, dtype: torch.dtype, texts: list[str]
    ) -> Iterator[tuple[list[str], np.ndarray]]:
        # A worker may have a GPU where the caller has none.
        device = CPU if dtype == torch.int8 else resolve_device(self.device)
        tokenizer = model.load_tokenizer()
        encode_batch, max_length = self._load(model, tokenizer, dtype, device)
        default_budget = _CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS
        budget = self.batch_tokens or default_budget
        for chunk in batched(texts, _TEXTS_SORTED_TOGETHER, strict=False):
            # Tokenizers read all of a text before they truncate it.
            prefixes = [text[: _MAX_CHARACTERS_PER_TOKEN * max_length] for text in chunk]
            tokens = tokenizer(prefixes, truncation=True, max_length=max_length)["input_ids"]
            lengths = np.array([len(row) for row in tokens])
            # Padding changes the rounding of attention, which quantisation would amplify.
            for batch in _make_batches(lengths, budget, allow_padding=dtype != torch.int8):
                with torch.inference_mode():
                    values = encode_batch([prefixes[i] for i in batch], [tokens[i] for i in batch])
                if not values.isfinite().all():
                    raise ValueError(
                        f"The model {model.name!r} gives values that are NaN or too large "
                        f"for {values.dtype}. Its weights may be damaged; try another model."
                    )
                yield [chunk[i] for i in batch], values.cpu().numpy()


def get_position_count(encoder: Any) -> int:
    """Return the number of tokens that the encoder has positions for."""
    position_count = getattr(encoder.config, "max_position_embeddings", 0)
    # RoBERTa and similar models count positions from one past the padding id.
    padding_id = getattr(getattr(encoder, "embeddings", None), "padding_idx", -1)
    return position_count - padding_id - 1 if position_count > 0 else _MAX_TOKENS


def _make_batches(lengths: np.ndarray, budget: int, allow_padding: bool) -> list[np.ndarray]:
    """Group rows of similar length so that each padded batch has at most ``budget`` tokens."""
    order = np.argsort(-lengths, kind="stable")
    batches = []
    while len(order):
        longest = max(1, lengths[order[0]])
        batch = order[: max(1, budget // longest)]
        # A few long texts would otherwise make many short ones mostly padding.
        batch = batch[(longest - lengths[batch]) <= allow_padding * max(8, longest // 4)]
        batches.append(batch)
        order = order[len(batch) :]
    # With long and short texts mixed, the progress bar's time left is right from the start.
    return [batches[index] for index in np.random.default_rng(0).permutation(len(batches))]
