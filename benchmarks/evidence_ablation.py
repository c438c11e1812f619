"""What each kind of evidence adds, on the shortlists of a fitted model's validation facts."""

import joblib
import numpy as np
import torch
from runs import Result, load, path_of

from kgcomplete.graph import encode_reciprocal
from kgcomplete.models.reranker._candidates import build_candidate_lists
from kgcomplete.models.reranker._fitting import compute_reciprocal_ranks, fit_net
from kgcomplete.models.reranker._scorer import N_FOLDS, RerankerScorer, assign_folds
from kgcomplete.training import index_inputs

ENOUGH_FACTS = 5000


def ablation(name: str) -> Result:
    """Refit the networks with one kind alone, and with it left out, on the same shortlists."""
    data = load(name)
    model = joblib.load(path_of(["completer", name, "with", 0, "balanced"], ".joblib"))[-1]
    inputs = [(data.train, None), (data.valid, None)]
    split = index_inputs(inputs, None, np.random.RandomState(0))
    evidence, first_stage = model.evidence_, model.scorer.first_stage
    scorer = RerankerScorer(first_stage, evidence, split.graph, model.shortlist_size)
    lists = build_candidate_lists([scorer], [split], model.get_fit_options())
    kind_of = np.array(
        ["first stage"] * first_stage.n_features + [c.split(".")[0] for c in evidence.columns]
    )
    sizes = np.bincount(assign_folds(encode_reciprocal(split.graph.validation_triples)))
    n_folds = 1 if sizes[0] >= ENOUGH_FACTS else N_FOLDS

    def mrr(kinds: list[str]) -> float:
        torch.manual_seed(0)
        kept = torch.from_numpy(np.flatnonzero(np.isin(kind_of, ["first stage", *kinds])))
        columns = lists.examples.evidence.index_select(2, kept)
        some = lists._replace(examples=lists.examples._replace(evidence=columns))
        total = 0.0
        for fold in range(n_folds):
            net = fit_net(some, fold, len(data.train.relations))
            total += compute_reciprocal_ranks(net, some, some.folds == fold, [1.0]).sum().item()
        return total / (2 * sizes[:n_folds].sum())

    none, everything = mrr([]), mrr(evidence.kinds)
    result = {"all kinds": {"alone": everything - none, "last": everything - none}}
    for kind in evidence.kinds:
        others = [other for other in evidence.kinds if other != kind]
        result[kind] = {"alone": mrr([kind]) - none, "last": everything - mrr(others)}
    return result
