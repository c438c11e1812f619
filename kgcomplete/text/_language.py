"""Refuse a graph whose text is mostly in a script that a model cannot read."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from .._errors import Advice, InputError
from ..graph import KnowledgeGraph
from ._cache._text_cache import TextCache
from ._pretrained._hub import PretrainedModel

_SAMPLED_TEXTS = 1000
_SAMPLED_CHARACTERS = 300
# BERT-base has about 500 Chinese tokens and fewer of other scripts; real support takes thousands.
_TOKENS_TO_READ_A_SCRIPT = 1000
_SCRIPTS_OF_A_MULTILINGUAL_MODEL = 4
_SCRIPT_NAMES = {
    "CJK": "Chinese",
    "HIRAGANA": "Japanese",
    "KATAKANA": "Japanese",
    "HANGUL": "Korean",
}


def check_language(graph: KnowledgeGraph, model: PretrainedModel | str, advice: str) -> None:
    """Raise if most of the graph's text is in non-Latin scripts that ``model`` cannot read.

    A string names a model that reads only Latin script. ``advice`` names the parameter to set.
    """
    scripts = Counter(filter(None, map(_detect_script, graph.texts(_sample_entities(graph)))))
    n_texts = scripts.total()
    del scripts["Latin"]
    if 2 * scripts.total() <= n_texts:
        return
    reader = model
    if isinstance(model, PretrainedModel):
        reader = f"the encoder {model.name!r}"
        scripts = Counter({name: n for name, n in scripts.items() if not _can_read(model, name)})
    if 2 * scripts.total() > n_texts:
        script = scripts.most_common(1)[0][0]
        language = "zh" if script == "Chinese" else "multilingual"
        remedy = Advice(
            python=f'{advice}, or use make_completer(language="{language}")',
            command=f"Use --language {language}",
        )
        raise InputError(
            t"The descriptions are mostly in {script} script ({scripts.total() / n_texts:.0%} of "
            t"those sampled), which {reader} cannot read. {remedy}."
        )


def _can_read(model: PretrainedModel, script: str) -> bool:
    """Whether the model's vocabulary covers the script. A warm cache answers without the model."""

    def count_tokens(keys: list[str]) -> Iterator[tuple[list[str], list[Counter[str]]]]:
        tokenizer = model.load_tokenizer()
        tokens = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        yield keys, [Counter(map(_detect_script, tokens))]

    cache = TextCache("scripts", {"revision": model.revision})
    counts = Counter(cache.objects(["vocabulary"], count_tokens)[0])
    enough = min(_TOKENS_TO_READ_A_SCRIPT, counts.total() / 20)
    covered = {name for name, n_tokens in counts.items() if name and n_tokens >= enough}
    return script in covered or len(covered) >= _SCRIPTS_OF_A_MULTILINGUAL_MODEL


def _sample_entities(graph: KnowledgeGraph) -> np.ndarray:
    """Return the entities whose text decides: those with a description, unless they are few."""
    positions = np.flatnonzero(graph.entities["description"].to_numpy() != "")
    if len(positions) < max(10, len(graph.entities) / 20):
        positions = np.arange(len(graph.entities))
    return np.random.default_rng(0).permutation(positions)[:_SAMPLED_TEXTS]


def _detect_script(text: str) -> str:
    """Return the script that carries most of the text, or "" if it has no letters."""
    weights = Counter(map(_get_letter_script, filter(str.isalpha, text[:_SAMPLED_CHARACTERS])))
    if "Japanese" in weights:
        weights["Japanese"] += weights.pop("Chinese", 0)
    for script in set(_SCRIPT_NAMES.values()):
        weights[script] *= 3  # one of their characters says as much as several letters
    return max(sorted(weights), key=weights.__getitem__) if weights.total() else ""


@cache
def _get_letter_script(letter: str) -> str:
    plain = unicodedata.normalize("NFKC", letter)[0]
    first_word = unicodedata.name(plain, "unknown").replace("-", " ").split()[0]
    return _SCRIPT_NAMES.get(first_word, first_word.title())
