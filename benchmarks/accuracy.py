"""Measure make_completer() with its defaults. A stopped run goes on where it was."""

import joblib
import numpy as np
from evidence_ablation import ablation
from runs import (
    GRAPHS,
    SEEDS,
    Result,
    chosen,
    fit,
    load,
    measures,
    once,
    path_of,
    show,
    summary,
)

import kgcomplete as kg


def completer(name: str, validation: str, seed: int, preset: str = "balanced") -> Result:
    data = load(name)
    model = kg.make_completer(random_state=seed, preset=preset)
    # Only the probabilities depend on this, and the test set then stands for the missing facts.
    model.set_params(model__missing_ratio=len(data.test) / (len(data.train) + len(data.valid)))
    cost = fit(model, data.train, data.valid if validation == "with" else None)
    joblib.dump(model, path_of(["completer", name, validation, seed, preset], ".joblib"))
    result = {**measures(model, data), **cost}
    for label in ("estimator", "second_estimator"):
        if stage := getattr(model[-1], f"{label}_"):
            result[f"{label}_mrr"] = measures(stage, data)["mrr"]
    if validation == "with" and preset == "balanced":
        top = kg.predict_missing(model, top=500)
        top.to_csv(path_of(["missing", name, seed], ".tsv"), sep="\t", index=False)
        test = set(data.test)
        found = [row in test for row in zip(top["head"], top["relation"], top["tail"], strict=True)]
        result |= {
            "top_500_probability": top["probability"].mean(),
            "top_500_in_test": np.mean(found),
        }
    return result


def classification(name: str, seed: int) -> Result:
    data = load(name)
    model = kg.make_completer(random_state=seed)
    fit(model, data.train, data.valid_labelled)
    truth = data.test_labelled.labels
    probabilities = model.predict_proba(data.test_labelled)[:, 1]
    bins = np.minimum(probabilities * 10, 9).astype(int)
    return {
        "accuracy": np.mean(model.predict(data.test_labelled) == truth),
        "calibration_error": np.abs(np.bincount(bins, probabilities - truth)).sum() / len(truth),
    }


def main() -> None:
    for name in chosen(__doc__, GRAPHS):
        seeds = range(SEEDS[name])
        rows = {
            f"{validation} X_val": summary(
                once(completer, name, validation, seed) for seed in seeds
            )
            for validation in ("with", "without")
        }
        show(
            name,
            {
                measure: {row: rows[row].get(measure) for row in rows}
                for measure in rows["with X_val"]
            },
        )
        if name == "codex-s":
            show("True or false", {name: summary(once(classification, name, s) for s in seeds)})
        presets = ("fast", "accurate")
        show("Presets", {own: summary([once(completer, name, "with", 0, own)]) for own in presets})
        if name != "umls":
            show("Validation MRR gained by each kind of evidence", once(ablation, name))


if __name__ == "__main__":
    main()
