"""Ready-made pipelines."""

from typing import Any

from sklearn.pipeline import Pipeline

from ._parameters import check_choice
from ._persistence import Saved, public
from .estimators import ConvTransE, EvidenceReranker, RidgeCompleter
from .text import (
    BertCLSStacker,
    DescriptionCleaner,
    ParseGraphEncoder,
    SemanticParser,
    SentenceEmbedder,
)

_PAPER_RECIPE = {
    "architecture": "paper",
    "two_sided": False,
    "loss": "binary",
    "batch_size": 128,
    "dropout": 0.0,
    "hidden_dropout": 0.5,
    "bert_channels": 100,
    "bert_kernel_size": 2,
    "encoder_steps": None,
}
_PAPER_SMOOTHING = {"adam": 0.1, "adagrad": 0.0}
_PAPER_SETTINGS = {
    "umls": {
        "channels": 50,
        "kernel_size": 3,
        "wgcn_dropout": 0.5,
        "lr": 0.01,
        "embedding_dim": 50,
        "max_epochs": {"adam": 300, "adagrad": 800},
    },
    "fb15k-237": {
        "channels": 300,
        "kernel_size": 5,
        "wgcn_dropout": 0.2,
        "lr": 0.001,
        "embedding_dim": 100,
        "max_epochs": {"adam": 120, "adagrad": 120},
    },
}

# A variant's name joins its parts with "+". Each part sets parameters of the estimator.
_PARTS: dict[str, dict[str, str]] = {
    "baseline": {},
    "bert-linear": {"layer_encoder": "last"},
    "bert-rel-att": {"layer_encoder": "relation-attention"},
    "bert-cnn": {"layer_encoder": "cnn"},
    "bert-mean": {"layer_encoder": "mean"},
    "bert-multi-att2": {"layer_encoder": "attention"},
    "srl": {"parse_encoder": "bilstm"},
    "syntge": {"parse_encoder": "wgcn"},
    "semge": {"parse_encoder": "wgcn"},
    "avg-pooling": {"pooling": "mean"},
    "max-pooling": {"pooling": "max"},
}
_PARSER_OUTPUTS = {"srl": "roles", "syntge": "syntactic", "semge": "semantic"}
VARIANTS = (
    "baseline",
    "bert-linear",
    "bert-rel-att",
    "bert-cnn",
    "srl",
    "syntge",
    "semge",
    "bert-cnn+srl",
    "bert-cnn+syntge",
    "bert-mean+semge",
    "bert-multi-att2+semge",
    "bert-cnn+semge+avg-pooling",
    "bert-cnn+semge+max-pooling",
    "bert-cnn+semge",
)

PRESETS = ("fast", "balanced", "accurate")
_MULTILINGUAL_ENCODER = "paraphrase-multilingual-MiniLM-L12-v2"
_SENTENCE_ENCODERS = {
    "en": "all-MiniLM-L6-v2",
    "zh": _MULTILINGUAL_ENCODER,
    "multilingual": _MULTILINGUAL_ENCODER,
}
_LARGE_ENCODERS = {"en": "all-mpnet-base-v2"}


@public
class CompletionPipeline(Saved, Pipeline):
    """A scikit-learn ``Pipeline`` whose saved form does not depend on scikit-learn's version."""

    def _export_state(self) -> dict[str, Any]:
        return self.get_params(deep=False)

    def _import_state(self, state: dict[str, Any]) -> None:
        Pipeline.__init__(self, **state)


def make_pge_wgcn(
    variant: str = "bert-cnn+semge",
    settings: str = "umls",
    parser: Any = "builtin",
    word_vectors: Any = "encoder",
    random_state: Any = None,
    *,
    optimizer: str = "adam",
) -> Pipeline:
    """Return the pipeline of the PGE-WGCN paper (Luo et al. 2022), or one of its ablations.

    Parameters
    ----------
    variant : str, default="bert-cnn+semge"
        One of ``kgcomplete.pipelines.VARIANTS``; the default is the full model.
    settings : {"umls", "fb15k-237"}, default="umls"
        Which of the paper's two sets of hyper-parameters to use.
    parser : str, default="builtin"
        The ``model`` of ``SemanticParser``: any HanLP identifier or folder.
    word_vectors : str, default="encoder"
        The ``word_vectors`` of ``ParseGraphEncoder``: ``"glove"`` is the paper's.
    random_state : int, RandomState or None
    optimizer : {"adam", "adagrad"}, default="adam"
        The paper says AdaGrad, but its learning rates are Adam's, and the code of SACN, whose
        decoder it takes, trains with Adam and a label smoothing of 0.1. ``"adam"`` is that reading.
        ``"adagrad"`` is the literal one, with no smoothing.

    Returns
    -------
    Pipeline
        The steps ``clean``, ``bert``, ``parse``, ``graph`` and ``model``. A step that the variant
        does not use is ``"passthrough"``.
    """
    check_choice("variant", variant, VARIANTS)
    check_choice("settings", settings, _PAPER_SETTINGS)
    check_choice("optimizer", optimizer, _PAPER_SMOOTHING)
    parts = variant.split("+")
    chosen = {name: value for part in parts for name, value in _PARTS[part].items()}
    output = next((_PARSER_OUTPUTS[part] for part in parts if part in _PARSER_OUTPUTS), None)
    parameters: dict[str, Any] = {**_PAPER_RECIPE, **_PAPER_SETTINGS[settings], **chosen}
    parameters |= {"optimizer": optimizer, "label_smoothing": _PAPER_SMOOTHING[optimizer]}
    parameters["max_epochs"] = parameters["max_epochs"][optimizer]
    skip = "passthrough"
    return CompletionPipeline(
        [
            ("clean", DescriptionCleaner() if chosen else skip),
            ("bert", BertCLSStacker() if "layer_encoder" in chosen else skip),
            ("parse", SemanticParser(model=parser, output=output) if output else skip),
            ("graph", ParseGraphEncoder(word_vectors=word_vectors) if output else skip),
            ("model", ConvTransE(**parameters, random_state=random_state)),
        ],
        transform_input=None,
    )


def make_completer(
    language: str = "en",
    random_state: Any = None,
    *,
    target_relations: Any = None,
    preset: str = "balanced",
) -> Pipeline:
    """Return the most accurate pipeline for its cost.

    It embeds each entity's text, finds likely answers with ``ConvTransE`` and ``RidgeCompleter``,
    and re-ranks them with evidence. An entity with no description is read by its name or its id.

    Parameters
    ----------
    language : {"en", "zh", "multilingual"}, default="en"
        The language of the descriptions, which chooses the sentence encoder.
    random_state : int, RandomState or None
    target_relations : list, optional
        The relations to complete, by id or name. The others are still learned, as evidence.
    preset : {"fast", "balanced", "accurate"}, default="balanced"
        ``"fast"`` has no ``ConvTransE``, and a shorter shortlist. ``"accurate"`` trains longer, has
        a longer shortlist and, for English, a sentence encoder that is five times slower.

    Returns
    -------
    Pipeline
        The steps ``clean``, ``embed`` and ``model``.
    """
    check_choice("language", language, _SENTENCE_ENCODERS)
    check_choice("preset", preset, PRESETS)
    model = EvidenceReranker(target_relations=target_relations, random_state=random_state)
    encoder = _SENTENCE_ENCODERS[language]
    if preset == "fast":
        model.set_params(estimator=RidgeCompleter(), shortlist_size=64)
    elif preset == "balanced":
        model.set_params(
            estimator=ConvTransE(max_epochs="short"), second_estimator=RidgeCompleter()
        )
    else:
        encoder = _LARGE_ENCODERS.get(language, encoder)
        model.set_params(
            estimator=ConvTransE(), second_estimator=RidgeCompleter(), shortlist_size=512
        )
    steps = [
        ("clean", DescriptionCleaner()),
        ("embed", SentenceEmbedder(f"sentence-transformers/{encoder}")),
        ("model", model),
    ]
    return CompletionPipeline(steps, transform_input=None)
