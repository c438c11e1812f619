"""The time and peak memory of each thing that users call, on one graph."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import joblib
from generated import generate
from runs import Result, cost, in_new_process, load, path_of
from speed_command import list_commands, measure_command
from speed_prediction import measure_each
from speed_setup import cached_completer

import kgcomplete as kg

FUNCTION_GRAPHS = ["fb15k-237", "codex-s", "wn18rr", "umls", "generated"]
N_GENERATED, N_ROWS, N_SINGLE = 10_000, 1000, 100


def functions(machine: str, name: str) -> Result:
    path = path_of(["functions", machine, name], ".joblib")
    if name == "generated":
        data, model = generate(N_GENERATED), kg.EvidenceReranker(random_state=0)
        model, spent = cost(lambda: model.fit(data.train))
    else:
        data, model = cached_completer(name)
        model, spent = cost(lambda: model.fit(data.train, model__X_val=data.valid))
    joblib.dump(model, path)
    commands = list_commands(path, data.test)
    return {
        "fit": spent,
        **in_new_process(measure_calls, path, name),
        **{f"kgcomplete {key}": measure_command(words) for key, words in commands.items()},
    }


def measure_calls(path: Path, name: str) -> Result:
    test = (generate(N_GENERATED) if name == "generated" else load(name)).test
    model, loading = cost(lambda: joblib.load(path))
    with tempfile.TemporaryDirectory() as directory:
        calls = list_calls(model, (list(test) * 2)[:N_ROWS], Path(directory))
        return {"joblib.load": loading} | {label: measure() for label, measure in calls.items()}


def list_calls(model: Any, rows: list[Any], directory: Path) -> dict[str, Callable[[], Result]]:
    """Return a function that measures each call, in the order to run them."""
    queries = [(h, r, None) if n % 2 else (None, r, t) for n, (h, r, t) in enumerate(rows)]

    def once(call: Callable[..., Any], *arguments: Any) -> Callable[[], Result]:
        return lambda: cost(partial(call, *arguments))[1]

    def each(call: Callable[[Any], Any], items: list[Any]) -> Callable[[], Result]:
        return partial(measure_each, call, items[:N_SINGLE])

    return {
        "the first prediction": once(model.predict_proba, rows[:1]),
        "evaluate, 1,000 triples": once(kg.evaluate, model, rows),
        "predict_proba, 1": each(lambda row: model.predict_proba([row]), rows),
        "predict_proba, 1,000": once(model.predict_proba, rows),
        "complete, 1": each(lambda query: kg.complete(model, [query]), queries),
        "complete, 1,000": once(kg.complete, model, queries),
        "explain": each(partial(kg.explain, model), rows),
        "write_review, 1,000 rows": once(kg.write_review, model, directory / "review.html", rows),
        "write_triples, 1,000 rows": once(
            kg.write_triples, kg.KnowledgeGraph(rows), directory / "facts.cypher"
        ),
        "entity_embeddings": once(kg.entity_embeddings, model),
        "update, 1,000 facts": once(kg.update, model, rows),
        "joblib.dump": once(joblib.dump, model, directory / "model.joblib"),
        "predict_missing": once(kg.predict_missing, model),
        "find_errors": once(kg.find_errors, model),
    }
