"""Measure the paper's five steps with our own defaults. A stopped run goes on where it was."""

import joblib
from runs import SEEDS, Result, chosen, fit, load, measures, once, path_of, show, summary

import kgcomplete as kg


def five_steps(name: str, seed: int) -> Result:
    data = load(name)
    model = kg.make_pge_wgcn().set_params(model=kg.ConvTransE(random_state=seed))
    cost = fit(model, data.train, data.valid)
    path = path_of(["five_steps", name, seed], ".joblib")
    joblib.dump(model, path)
    return {**measures(model, data), **cost, "file_mb": path.stat().st_size / 1e6}


if __name__ == "__main__":
    for name in chosen(__doc__, ["umls", "fb15k-237"]):
        show("Five steps", {name: summary(once(five_steps, name, s) for s in range(SEEDS[name]))})
