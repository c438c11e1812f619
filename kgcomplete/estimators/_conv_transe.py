"""The Conv-TransE estimator."""

import copy
import os
from functools import partial
from typing import Any, Self

import numpy as np
from skorch.history import History

from .._devices import resolve_device
from .._parameters import check_constraints
from .._persistence import public
from ..graph import GraphDelta, IndexedGraph
from ..models import EVIDENCE_TABLES, add_metadata_feature, encode_metadata
from ..models.conv_transe import (
    CONSTRAINTS,
    ConvTransEScorer,
    build_feature_sources,
    build_module,
    encode_as_trained,
    fine_tune_on_delta,
    fine_tune_on_held_out,
    impute_embeddings,
    resize_module,
    resolve_settings,
)
from ..nn import to_arrays, to_tensors
from ..ranking import compute_filtered_ranks
from ..training import FitContext, GraphNet, ValidationSplit
from ._base import GraphCompleter, list_model_features

_SHORTLIST_SIZE = 32
_SMALL_GRAPH_ENTITIES = 256  # all of which are scored from both ends


@public
class ConvTransE(GraphCompleter, GraphNet):
    """Conv-TransE over a graph's triples and whatever features its entities have.

    The estimator builds one encoder for each feature that earlier steps added, and trains them
    with the decoder. ``"auto"`` is chosen from the graph's size; see ``settings_``.

    Parameters
    ----------
    embedding_dim : int or "auto", default="auto"
        The width of entity and relation vectors: 64, 128 or 256.
    channels, kernel_size : int, default=4 and 3
        Of the convolution over an entity's and a relation's vectors.
    architecture : {"extended", "paper"}, default="extended"
        ``"paper"`` is PGE-WGCN as published. ``"extended"`` adds a complex product beside the
        convolution, features and a bias on the candidates' side, and a learning-rate schedule.
    two_sided : bool, default=True
        Order a query's best candidates by their score from both ends, which is the order of their
        probabilities. With False, a query's own logits decide, as in the paper.
    graph_layers : int, default=0
        WGCN layers over the knowledge graph itself. One or more make the model SACN.
    loss : {"auto", "softmax", "sampled", "binary"}, default="auto"
        Softmax cross-entropy over all entities or over a sample, or the paper's binary loss.
        ``"auto"`` samples above 2,500 entities.
    n_negatives : int, default=1024
        Random candidates per batch, for the sampled loss.
    label_smoothing : float or "auto", default="auto"
    regularization, relation_loss : float or "auto", default="auto"
        Weights of the N3 penalty and of predicting a fact's relation (extended architecture).
    dropout, hidden_dropout : float, default=0.1
        Before and after the convolution, and after the decoder's linear layer.
    optimizer : {"adagrad", "adam"}, default="adagrad"
    lr : float, default=0.03
        The default suits AdaGrad. The extended architecture's embedding tables take 20 times that.
    batch_size, max_epochs : int or "auto", default="auto"
        An epoch has each fact once from each end; with the binary loss, each distinct query.
        ``max_epochs="short"`` is a fraction of ``"auto"``, for use beside ``RidgeCompleter``.
    patience : int, "auto" or None, default="auto"
        Stop after so many epochs with no better validation MRR. The best weights are kept.
    validation_fraction : float or "auto", default="auto"
        The fraction of facts to hold out when there is no ``X_val``: 5 to 10%.
    text_reliance : float, default=2
        How many facts an entity's features count as, against its own embedding (extended
        architecture). An entity with no facts is known by its features alone.
    layer_encoder : {"cnn", "last", "mean", "attention", "relation-attention"}, default="cnn"
        What reads the layers from ``BertCLSStacker``.
    bert_channels, bert_kernel_size : int, default=100 and 2
        Of the ``"cnn"`` layer encoder.
    parse_encoder : {"wgcn", "bilstm"}, default="wgcn"
        What reads the words from ``ParseGraphEncoder``.
    pooling : {"k-max", "max", "mean"}, default="k-max"
        How a description's word vectors become one; k is 3.
    label_weights : {"scalar", "vector"}, default="scalar"
        Whether an edge label has one WGCN weight, or one per dimension.
    wgcn_dropout : float, default=0.2
    encoders : dict, optional
        Your own encoders, by feature name. Each is called with the shape of one entity's feature
        and ``embedding_dim``, and returns a torch module from a batch of features to vectors.
    encoder_steps : int, "auto" or None, default="auto"
        Freeze the encoders after so many batches (300), or never.
    target_relations : list, optional
        The relations to complete, by id or name. The others are still learned, as evidence. The
        hold-out, stopping, calibration, ``validation_score_`` and the default search serve these.
    missing_ratio : float or "auto", default="auto"
        How many facts the graph misses per known fact, which scales the probabilities. ``"auto"``
        estimates it for each relation, up to 0.1.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        Of training's matrix products. ``"auto"`` is bfloat16 on a CPU that has it.
    callbacks : list of skorch callbacks, optional
    checkpoint : str or path, optional
        A directory in which the fit keeps its progress. The same fit, started again, goes on from
        there to the same result. A fit that ends deletes its files.
    distributed : bool, default=True
        Under ``torchrun``, whether its processes train one model together, or each its own.
    device : str, default="auto"
        ``"auto"`` is a CUDA device if there is one, or else the CPU.
    random_state : int, RandomState or None, default=None
        A seed repeats a CPU fit exactly, on the same processor and number of threads.
    verbose : int, default=1
        0 is silent, 1 shows progress on stderr, and 2 prints skorch's table of epochs.

    Attributes
    ----------
    validation_score_ : float
        The MRR on held-out facts that chose nothing, or NaN where none could be held out.
    validation_report_ : DataFrame
        That MRR for each relation, with a 95% interval, beside popularity and name matching.
    cold_start_score_ : float
        The MRR of questions about entities that the fit hid whole, or NaN.
    schema_ : Schema
        The declared and the inferred properties of the relations.
    threshold_ : float
        The probability from which ``predict`` says True.
    history : skorch.history.History
        ``train_loss``, ``valid_loss`` and ``valid_mrr`` by epoch.
    best_epoch_ : int
    settings_ : dict
        The parameters as they were used.
    module_ : torch.nn.Module

    Examples
    --------
    >>> from kgcomplete import ConvTransE, load_umls
    >>> umls = load_umls()
    >>> model = ConvTransE(max_epochs=5, random_state=0).fit(umls.train, X_val=umls.valid)
    >>> model.predict_proba([("antibiotic", "treats", "virus")]).shape
    (1, 2)
    """

    _scorer: ConvTransEScorer
    _metadata_encoding: dict[str, Any] | None
    encoders: dict[str, Any] | None

    def __init__(
        self,
        embedding_dim: int | str = "auto",
        *,
        channels: int = 4,
        kernel_size: int = 3,
        architecture: str = "extended",
        two_sided: bool = True,
        graph_layers: int = 0,
        loss: str = "auto",
        n_negatives: int = 1024,
        label_smoothing: float | str = "auto",
        regularization: float | str = "auto",
        relation_loss: float | str = "auto",
        dropout: float = 0.1,
        hidden_dropout: float = 0.1,
        optimizer: str = "adagrad",
        lr: float = 0.03,
        batch_size: int | str = "auto",
        max_epochs: int | str = "auto",
        patience: int | str | None = "auto",
        validation_fraction: float | str = "auto",
        text_reliance: float = 2,
        layer_encoder: str = "cnn",
        bert_channels: int = 100,
        bert_kernel_size: int = 2,
        parse_encoder: str = "wgcn",
        pooling: str = "k-max",
        label_weights: str = "scalar",
        wgcn_dropout: float = 0.2,
        encoders: dict[str, Any] | None = None,
        encoder_steps: int | str | None = "auto",
        target_relations: Any = None,
        missing_ratio: float | str = "auto",
        precision: str = "auto",
        callbacks: list[Any] | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        distributed: bool = True,
        device: str = "auto",
        random_state: Any = None,
        verbose: int = 1,
    ) -> None:
        given = locals()
        GraphNet.__init__(self, **{name: given[name] for name in ConvTransE._get_param_names()})

    @property
    def scorer(self) -> ConvTransEScorer:
        return self._scorer

    @property
    def reads_descriptions(self) -> bool:
        return bool(self.encoders_) or super().reads_descriptions

    def get_entity_tables(self) -> dict[str, np.ndarray]:
        tables = {"embedding": self.scorer.vectors}
        for name, projection in self.module_.projections_by_feature.items():
            if projection.outputs.ndim == 2:
                tables.setdefault(EVIDENCE_TABLES.get(name, name), projection.outputs)
        return to_arrays(tables)

    def check_parameters(self) -> None:
        check_constraints(self.get_params(deep=False), CONSTRAINTS)
        super().check_parameters()

    def fit_split(self, split: ValidationSplit, context: FitContext) -> None:
        self.graph_, facts = split.graph, split.graph.fact_index
        parameters = self.get_params(deep=False) | {"missing_ratio": context.options.missing_ratio}
        self.settings_ = resolve_settings(parameters, split.graph)
        context.advance_seed()
        features = {name: split.source.features[name] for name in list_model_features(split.source)}
        is_extended = self.settings_["architecture"] == "extended"
        self._metadata_encoding = (
            add_metadata_feature(self.graph_, features) if is_extended else None
        )
        sources, inputs = build_feature_sources(self.settings_, features, self.encoders or {})
        self.set_module(partial(build_module, self.settings_, facts, sources))
        self.start_training(context)
        triples = split.selection_triples
        self.train_epochs(self.graph_, partial(self._validate, triples) if len(triples) else None)
        # With these, text that arrives later can be encoded as the training text was.
        self.encoders_ = {
            name: {"input": inputs[name], "weights": to_arrays(projection.release())}
            for name, projection in self.module_.projections_by_feature.items()
        }
        self._impute_cold_start()
        self._build_scorer()

    def _validate(self, triples: np.ndarray) -> tuple[float, float]:
        graph = self.graph_
        scorer = ConvTransEScorer(self.module_, graph, shortlist_size=0)
        ranks = compute_filtered_ranks(scorer, triples, graph.fact_index, graph.validation_triples)
        return ranks.mrr(), scorer.compute_cross_entropy(triples)

    def finish_fit(self, split: ValidationSplit) -> None:
        if len(held_out := split.internal_validation_triples):
            del self._scorer
            self.graph_ = split.build_final_graph()
            fine_tune_on_held_out(self, self.graph_, held_out)
            self._impute_cold_start()
            self._build_scorer()
        self.end_training()

    def _fit_delta(self, previous: Self, delta: GraphDelta, context: FitContext) -> None:
        given = set(list_model_features(delta.source)) & set(delta.given_features)
        if unread := given - set(previous.encoders_):
            raise ValueError(
                f"The graph has the feature {min(unread)!r}, but the model was fitted without it. "
                "Leave it out, or fit again."
            )
        self.graph_, self.best_epoch_ = delta.graph, previous.best_epoch_
        self.settings_, self.encoders_ = dict(previous.settings_), previous.encoders_
        self._metadata_encoding = encoding = previous._metadata_encoding
        metadata = encode_metadata(delta.graph, encoding) if encoding else None
        context.advance_seed()
        encode = partial(encode_as_trained, self.settings_, self.encoders_, self.encoders or {})
        self.set_module(
            partial(
                resize_module,
                previous.module_,
                previous.graph_,
                delta,
                self.settings_,
                encode,
                metadata,
            )
        )
        if len(delta.new_facts):
            self.start_training(context)
            fine_tune_on_delta(self, delta, previous.graph_.fact_index)
            self._impute_cold_start()
            self.end_training()
        self.history = History(copy.deepcopy(previous.history.to_list()))
        self._build_scorer()

    def _impute_cold_start(self) -> None:
        graph = self.graph_
        entities = np.flatnonzero(graph.is_cold_start)
        impute_embeddings(self.module_, entities, graph.entities, graph.fact_index.degrees)

    def _build_scorer(self) -> None:
        n_entities = len(self.graph_.entities)
        size = n_entities if n_entities <= _SMALL_GRAPH_ENTITIES else _SHORTLIST_SIZE
        self._scorer = ConvTransEScorer(
            self.module_, self.graph_, size * self.settings_["two_sided"]
        )

    def _export_model(self) -> dict[str, Any]:
        projections = self.module_.projections_by_feature
        return {
            "settings": self.settings_,
            "graph": self.graph_.to_state(),
            "weights": to_arrays(self.module_.state_dict()),
            "outputs": to_arrays({name: own.outputs for name, own in projections.items()}),
            "encoders": self.encoders_,
            "metadata_encoding": self._metadata_encoding,
            "history": self.history.to_list(),
            "best_epoch": self.best_epoch_,
        }

    def _import_model(self, state: dict[str, Any]) -> None:
        self.settings_, self.encoders_ = state["settings"], state["encoders"]
        self.history, self.best_epoch_ = History(state["history"]), state["best_epoch"]
        self._metadata_encoding = state["metadata_encoding"]
        self.graph_ = IndexedGraph.from_state(state["graph"])
        try:
            resolve_device(self.device)
        except ValueError:
            self.device = "auto"  # a model from a GPU opens on a laptop
        outputs = to_tensors(state["outputs"])
        self.set_module(partial(build_module, self.settings_, self.graph_.fact_index, outputs))
        self.module_.load_state_dict(to_tensors(state["weights"]))
        self._build_scorer()
