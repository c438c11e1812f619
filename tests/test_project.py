"""The examples and the documented code run."""

import doctest
import re
import runpy
import shlex

import dask
import joblib
import numpy as np
import pytest
from code_blocks import ROOT, read_code_blocks
from dask.distributed import LocalCluster
from matplotlib import pyplot

import kgcomplete as kg
from kgcomplete.cli import main

PAGES = [
    path.relative_to(ROOT).as_posix()
    for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
]
EXPECTED_OUTPUT = {
    "quickstart": r"Test MRR: 0\.9[4-9].*antibiotic",
    "grid_search": r"passthrough.*MRR 0\.[89]",
    "save_and_load": r"difference in probability is 0\.0\.",
    "missing_triples": r"(9\d|100) of the top 100.*confidence",
    "own_files": r"borders.*Wrote missing.xlsx",
    "chinese_text": r"老虎 +属于 +动物\s+芒果 +属于 +水果",
    "growing_graph": r"(Spain|France).*Andorra –\[borders\]→ Spain",
    "own_encoder": r"MRR 0\.9",
}
# What each tutorial's text says of its output.
TUTORIAL_CLAIMS = {
    "docs/tutorials/spreadsheet.md": [
        "342 triples, 76 entities, 6 relations",
        "Stated: the description of Portugal",
        "Facts added: 19. False rows added: 1.",
    ],
    "docs/tutorials/ontology.md": [
        "234 triples, 176 entities, 2 relations",
        "plum jam +derives from +plum",
        r"\[0.999 0. +\]",
        "0 +peach +root vegetable",
        "gorgonzola +is_a +blue cheese",
    ],
    "docs/tutorials/biomedical.md": [
        "380 triples, 147 entities, 4 relations",
        r"treats +\d+ .* True",
        r"ibuprofen –\[binds\]→ PTGS2; gout –\[associates\]→ PTGS2",
        r"asthma: probability 0\.0",
    ],
}


@pytest.fixture(scope="module", autouse=True)
def shared_fits():
    """Fit once for each combination of parameters and data, since most pages use the same one."""
    fit, fitted_steps = kg.CompletionPipeline.fit, {}

    def fit_once(self, X, y=None, **params):
        given = {name: value for name, value in params.items() if value is not None}
        key = joblib.hash((self, X, y, given))
        if key not in fitted_steps:
            fitted_steps[key] = list(fit(self, X, y, **params).steps)
        self.steps = list(fitted_steps[key])
        return self

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kg.CompletionPipeline, "fit", fit_once)
        yield


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.fixture
def dask_scheduler(tmp_path):
    """A cluster in this process, as if ``DASK_SCHEDULER_ADDRESS`` named it."""
    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        memory_limit=0,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path),
    )
    with cluster, dask.config.set(scheduler_address=cluster.scheduler_address):
        yield


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_runs(path, capsys):
    runpy.run_path(str(path), run_name="__main__")
    assert re.search(EXPECTED_OUTPUT[path.stem], capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_code_runs(page, request, capsys):
    namespace = {"__name__": "__main__"}
    for block in read_code_blocks(ROOT / page):
        # Another spelling, such as "py", would let a Python block go untested.
        assert block.language in {"python", "sh", "text", "json", "cypher"}
        if block.language == "python":
            if "dask.distributed" in block.source:
                request.getfixturevalue("dask_scheduler")
            block.run_python(namespace)
        elif block.language == "sh" and page in TUTORIAL_CLAIMS:
            for program, *arguments in map(shlex.split, block.source.splitlines()):
                assert program == "kgcomplete"
                assert main(arguments) == 0
    output = "".join(capsys.readouterr())
    for claim in TUTORIAL_CLAIMS.get(page, []):
        assert re.search(claim, output)


def test_the_sample_workbook_holds_the_csv_files():
    workbook = kg.read_graph("examples/data/europe.xlsx", "examples/data/europe.xlsx")
    expected = kg.read_graph("examples/data/triples.csv", "examples/data/entities.csv")
    assert list(workbook) == list(expected)
    assert workbook.entities.equals(expected.entities)


def test_the_gallery_shows_every_plot():
    gallery = (ROOT / "docs/gallery.md").read_text("utf-8")
    assert set(re.findall(r"kg\.(\w+Display)", gallery)) == {
        name for name in kg.__all__ if name.endswith("Display")
    }


def test_docstring_examples_hold():
    runner = doctest.DocTestRunner()
    for name in kg.__all__:
        text = getattr(kg, name).__doc__
        names = {"np": np, **{other: getattr(kg, other) for other in kg.__all__}}
        runner.run(doctest.DocTestParser().get_doctest(text, names, name, None, 0))
    assert runner.tries
    assert not runner.failures


def test_the_api_reference_has_every_public_name():
    listed = re.findall(r"::: kgcomplete\.(\w+)", (ROOT / "docs/api.md").read_text("utf-8"))
    assert sorted(listed) == sorted(kg.__all__)
