"""Whole runs of the command on a saved model: CPU time and peak memory. Linux only."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from runs import Result, load, path_of
from speed_prediction import fit_completer

import kgcomplete as kg

RUN_COUNT = 5
OLD_RELEASE = "KGCOMPLETE_OLD_RELEASE"

# A child's peak memory starts at its parent's, so a small process starts the command.
MEASURE = """
import json, resource, subprocess, sys
subprocess.run([sys.executable, "-m", "kgcomplete", *sys.argv[1:]], check=True, capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
seconds, peak_gb = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9
print(json.dumps({"seconds": seconds, "peak_gb": peak_gb}))
"""
# The time of a prediction does not depend on the number of epochs.
FIT_BRIEFLY = """
import sys, joblib, kgcomplete as kg
data, model = kg.read_splits(sys.argv[1]), kg.make_completer(random_state=0)
model.set_params(model__estimator__max_epochs=1, model__estimator__validation_fraction=0.005)
model.fit(data.train, model__X_val=data.valid[:1500])
assert model[-1].trust_, "without the evidence, the model predicts faster than the default"
joblib.dump(model, sys.argv[2])
"""


def run_python(program: str, arguments: list[Any], python_path: str | None = None) -> str:
    environment = os.environ | ({"PYTHONPATH": python_path} if python_path else {})
    with tempfile.TemporaryDirectory() as directory:
        command = [sys.executable, "-c", program, *map(str, arguments)]
        return subprocess.check_output(command, cwd=directory, env=environment, text=True)


def measure_command(arguments: list[Any], python_path: str | None = None) -> Result:
    return json.loads(run_python(MEASURE, arguments, python_path))


def list_commands(model_path: Path, test: kg.KnowledgeGraph) -> dict[str, list[Any]]:
    """Return the arguments of each sub-command that takes a saved model."""
    model, rows = model_path.resolve(), model_path.with_suffix(".csv").resolve()
    kg.write_triples(test[:1000], rows)
    head, relation, tail = next(iter(test))
    return {
        "--help": ["--help"],
        "complete": ["complete", model, head, relation, "?"],
        "explain": ["explain", model, head, relation, tail],
        "evaluate, 1,000 triples": ["evaluate", model, rows],
        "update, 1,000 facts": ["update", model, rows, "-o", "updated.joblib"],
        "export, 1,000 facts": ["export", rows, "-o", "facts.cypher"],
        "check": ["check", model],
        "review": ["review", model, "-o", "review.html"],
    }


def old_release(machine: str) -> Result:
    """``kgcomplete complete`` beside the release on the import path ``KGCOMPLETE_OLD_RELEASE``."""
    python_path, rows = os.environ[OLD_RELEASE], {}
    for name in ("codex-s", "fb15k-237"):
        old_model = path_of(["old_release", name], ".joblib").resolve()
        if not old_model.exists():
            directory = Path(os.environ["KGCOMPLETE_DATA"], name).resolve()
            run_python(FIT_BRIEFLY, [directory, old_model], python_path)
        query = [*next(iter(load(name).test))[:2], "?"]
        sides = {
            "kgcomplete": (["complete", fit_completer(machine, name).resolve(), *query], None),
            "old release": (["complete", old_model, *query], python_path),
        }
        # The sides take turns. The median ignores a first run that compiles.
        runs = [[measure_command(*side) for side in sides.values()] for _ in range(RUN_COUNT)]
        for side, own in zip(sides, zip(*runs, strict=True), strict=True):
            row = {key: statistics.median(run[key] for run in own) for key in own[0]}
            rows[f"{name}, {side}"] = row
        row["ratio"] = row["seconds"] / rows[f"{name}, kgcomplete"]["seconds"]
    return rows
