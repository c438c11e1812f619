"""One model of the sample graph, with awkward labels added, for the command, page and plots."""

import io
import os
from functools import cache
from pathlib import Path

import joblib
import pandas as pd
from filelock import FileLock

import kgcomplete as kg
from kgcomplete.cli import main

SAMPLE = Path(__file__).parents[1] / "examples" / "data"
TRIPLE = ["head", "relation", "tail"]
SCRIPT = "</script><script>window.ran = 1</script>"
IMAGE = "<img src=x onerror='window.ran = 1'>"
AWKWARD = [
    "<script>",
    SCRIPT,
    "<!--",
    "$x$",
    r"$\oops{$",
    "=1+1",
    "'=2",
    '"a", b',
    " é\n中 ",
    "007",
]


def _fit_sample(directory):
    directory.mkdir(exist_ok=True)
    sample = kg.read_graph(SAMPLE / "triples.csv").triples
    awkward = [(label, relation, "eu") for label in AWKWARD for relation in ("lies in", "$r$ <b>")]
    kg.write_triples(
        pd.concat([sample, pd.DataFrame(awkward, columns=TRIPLE)]), directory / "graph.csv"
    )
    more = [("<script>", "Twin", IMAGE), ("007", "Twin", "A namesake.")]
    entities = pd.read_csv(SAMPLE / "entities.csv").to_numpy().tolist() + more
    pd.DataFrame(entities, columns=["id", "name", "description"]).to_csv(
        directory / "entities.csv", index=False
    )
    arguments = ["fit", directory / "graph.csv", "--descriptions", directory / "entities.csv"]
    arguments += [
        "-o",
        directory / "model.joblib",
        "--embeddings",
        directory / "embeddings.csv",
        "-q",
    ]
    assert main(list(map(str, arguments))) == 0


@cache
def _load_sample(base):
    # The workers of pytest-xdist have one parent directory for each run, and share the fit there.
    directory = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "sample"
    with FileLock(directory.with_suffix(".lock")):
        if not (directory / "model.joblib").exists():
            _fit_sample(directory)
    return directory, joblib.load(directory / "model.joblib")


def fitted(tmp_path_factory):
    """Return the directory that the command fitted in, and the model."""
    return _load_sample(tmp_path_factory.getbasetemp())


def triples_of(table):
    return list(table[TRIPLE].itertuples(index=False, name=None))


def parse_table(text):
    return pd.read_csv(io.StringIO(text), sep="\t", keep_default_na=False)
