"""Measure time and peak memory on generated graphs of two sizes, and the whole-graph search."""

import joblib
import numpy as np
from generated import generate
from runs import Result, chosen, cost, in_new_process, once, path_of, show
from scale_search import fit_sparse, search_hub, search_real, search_sparse

import kgcomplete as kg

SIZES = ["100000", "1000000"]
# What "auto" chooses for the larger graph. The smaller gets the same, so only the size differs.
SETTINGS = {"embedding_dim": 128, "max_epochs": 3}


def scale_fit(size: str) -> Result:
    data, path = generate(int(size)), path_of(["scale", size], ".joblib")
    model = kg.EvidenceReranker(kg.ConvTransE(**SETTINGS), random_state=0)
    result = {"fit": cost(lambda: model.fit(data.train))[1]}
    result["save"] = cost(lambda: joblib.dump(model, path))[1]
    epoch = model.estimator_.history[-1]
    result["counts"] = {
        "triples": len(data.train),
        "file_gb": path.stat().st_size / 1e9,
        "ms_a_step": 1000 * epoch["dur"] / epoch["train_batch_count"],
    }
    return result


def scale_use(size: str) -> Result:
    data = generate(int(size))
    test, known = data.test, data.valid
    del data
    rows, result = list(test), {}
    model, result["load"] = cost(lambda: joblib.load(path_of(["scale", size], ".joblib")))
    queries = [(h, r, None) if n % 2 else (None, r, t) for n, (h, r, t) in enumerate(rows[:1000])]
    result["first prediction"] = cost(lambda: model.predict_proba(rows[:1]))[1]
    result["complete, 1,000"] = cost(lambda: kg.complete(model, queries))[1]
    result["complete, 1"] = cost(lambda: kg.complete(model, queries[:1]))[1]
    ranked, result["evaluate"] = cost(lambda: kg.evaluate(model, test, known))
    top, result["predict_missing"] = cost(lambda: kg.predict_missing(model))
    result["update"] = cost(lambda: kg.update(model, rows))[1]
    withheld = {*rows, *known}
    found = zip(top["head"], top["relation"], top["tail"], strict=True)
    by_rule = (ranked.ranks["rank"] <= 10).groupby(
        [ranked.ranks["relation"].str[:-2], ranked.ranks["side"]]
    )
    result["quality"] = {
        "mrr": ranked.mrr,
        "hits@10": ranked.hits_at(10),
        "first stage's hits@10": kg.evaluate(model.estimator_, test[:1000], known).hits_at(10),
        "top 1,000 withheld": np.mean([row in withheld for row in found]),
        **{f"hits@10, {side} of {rule}": hits for (rule, side), hits in by_rule.mean().items()},
    }
    return result


PARTS = {
    "sparse": ([fit_sparse, search_sparse], SIZES),
    "hubs": ([search_hub], ["5000", "50000"]),
    "real": ([search_real], ["codex-s", "fb15k-237"]),
    "functions": ([scale_fit, scale_use], SIZES),
}

if __name__ == "__main__":
    for part in chosen(__doc__, list(PARTS)):
        table: dict[tuple[str, str], dict[str, str]] = {}
        phases, graphs = PARTS[part]
        for graph in graphs:
            for phase in phases:
                for work, figures in in_new_process(once, phase, graph).items():
                    for name, value in figures.items():
                        table.setdefault((work, name), {})[graph] = f"{value:.4g}"
        show(part, table)
