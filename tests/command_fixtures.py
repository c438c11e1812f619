"""Fixtures for the tests of the command and of its review page."""

import shlex

import pytest
from sample_model import SAMPLE, fitted

import kgcomplete as kg
from kgcomplete.cli import main


@pytest.fixture
def model(tmp_path_factory):
    return fitted(tmp_path_factory)[1]


@pytest.fixture
def run(tmp_path_factory, tmp_path, monkeypatch, capsys):
    """Run a command line in a directory of its own that holds the sample and its model."""
    for path in [*fitted(tmp_path_factory)[0].iterdir(), SAMPLE / "left_out.csv"]:
        (tmp_path / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)

    def run(line, code=0):
        capsys.readouterr()
        try:
            returned = main(shlex.split(line))
        except SystemExit as stop:
            returned = stop.code
        printed = capsys.readouterr()
        assert returned == code, printed.err
        return printed

    return run


@pytest.fixture
def quick_fits(monkeypatch):
    """Fit a few epochs without text, and record each fit's training and validation rows."""
    fits = []

    class RecordingPipeline(kg.CompletionPipeline):
        def fit(self, X, model__X_val):
            fits.append((set(X), set(model__X_val or [])))
            return super().fit(X, model__X_val=model__X_val)

    model = RecordingPipeline([("model", kg.ConvTransE(max_epochs=2, random_state=0))])
    monkeypatch.setattr("kgcomplete.cli._source._build_model", lambda arguments: model)
    return fits
