"""Fitting and evaluating from the command."""

import os
import re
from pathlib import Path

import joblib
import numpy as np
import openpyxl
import pandas as pd
from sample_model import TRIPLE, parse_table, triples_of
from sklearn.utils import Bunch

import kgcomplete as kg

pytest_plugins = ["command_fixtures"]


def test_predict_does_the_whole_job_and_agrees_with_the_saved_model(run, model):
    printed = run("predict graph.csv --descriptions entities.csv -o missing.csv --top 20")
    assert not printed.out
    assert "MRR" in printed.err
    written = triples_of(kg.read_graph("missing.csv").triples)
    assert written == triples_of(kg.predict_missing(model, 20))
    run("predict model.joblib -o saved.csv --top 20")
    assert Path("saved.csv").read_bytes() == Path("missing.csv").read_bytes()
    assert len(set(written) & set(kg.read_graph("left_out.csv"))) >= 5


def test_evaluate_a_model(run, model):
    expected = kg.evaluate(model, kg.read_graph("left_out.csv"))
    output = run("evaluate model.joblib left_out.csv")
    assert output.out == f"{expected}\n"
    assert output.err.startswith("95% interval of the MRR: ")
    table = parse_table(run("evaluate model.joblib left_out.csv --by relation").out)
    np.testing.assert_allclose(table["mrr"], expected.by_relation["mrr"], atol=1e-4)
    Path("seen.csv").write_text("ES,borders,FR\n")
    assert "warning: The model was fitted on 1 of" in run("evaluate model.joblib seen.csv").err


def test_evaluate_splits_a_graph_and_fits_on_the_rest(run, quick_fits):
    printed = run("evaluate graph.csv --descriptions entities.csv --test-size 0.2")
    assert printed.out.endswith("on 72 triples\n")
    assert "Fitting on 290 triples" in printed.err
    assert [len(train) for train, _ in quick_fits] == [290]
    assert "warning" not in printed.err


def test_evaluate_splits_several_files_by_time(run, quick_fits):
    rows = [(f"e{index % 10}", "r", f"e{index // 10}") for index in range(40)]
    frame = pd.DataFrame(rows, columns=TRIPLE).assign(time=pd.date_range("2020-01-01", periods=40))
    frame[::2].to_csv("even.csv", index=False)
    frame[1::2].to_csv("odd.csv", index=False)
    printed = run("evaluate even.csv odd.csv --split-by time --test-size 0.2")
    assert "on 8 triples" in printed.out
    assert "on 20 triples" in run("evaluate even.csv --test odd.csv").out
    assert quick_fits == [(set(rows[:32]), set()), (set(rows[::2]), set())]


def test_a_directory_of_splits_is_a_graph(run, quick_fits):
    Path("splits").mkdir()
    for name, path in {"train": "graph.csv", "valid": "left_out.csv"}.items():
        Path(f"splits/{name}.csv").write_bytes(Path(path).read_bytes())
    Path("splits/test.csv").write_text("PT,borders,FR\nES,borders,FR\n")
    splits = kg.read_splits("splits")
    assert "on 2 triples" in run("evaluate splits").out
    assert quick_fits == [(set(splits.train), set(splits.valid))]
    assert run("inspect splits").out == f"{kg.inspect_graph(splits.train, splits.test)}\n"
    assert "would be overwritten" in run("predict splits -o splits/test.csv", code=1).err
    assert "has no effect" in run("inspect splits --descriptions entities.csv", code=1).err


def test_fit_takes_its_flags(run):
    flags = "--valid left_out.csv --seed 3 --missing-ratio 0.3 --device cpu --language en-GB -q"
    assert run(f"fit graph.csv --descriptions entities.csv -o new.joblib {flags}") == ("", "")
    saved = joblib.load("new.joblib")
    assert (saved[-1].random_state, saved[-1].missing_ratio) == (3, 0.3)
    assert saved[-1].estimator_.device == saved["embed"].device == "cpu"
    assert (saved.predict_proba(kg.read_graph("left_out.csv"))[:, 1] == 1).all()


def test_embeddings_and_spreadsheets_hold_text_as_text(run, model):
    written = pd.read_csv("embeddings.csv", index_col="id", keep_default_na=False)
    np.testing.assert_allclose(written, kg.entity_embeddings(model), rtol=1e-5)
    assert "'=1+1" in written.index
    run("complete model.joblib =1+1 borders ? -o answers.xlsx")
    cell = openpyxl.load_workbook("answers.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert set(parse_table(run("complete model.joblib =1+1 borders ?").out)["head"]) == {"'=1+1"}


def test_the_python_that_the_demo_prints_gives_the_same_output(run, monkeypatch, capsys):
    umls = kg.load_umls()
    part = Bunch(train=umls.train[::16], valid=umls.valid[:40], test=umls.test[:40])
    monkeypatch.setattr(kg, "load_umls", lambda: part)  # two whole fits would take too long
    output, _, code = run("demo").out.partition("\nThe same in Python:\n")
    for expected in ("MRR 0.", "in_test_set", "]→"):
        assert expected in output
    exec(code, {})
    assert capsys.readouterr().out == output


def test_a_fit_keeps_its_progress_in_the_checkpoint_directory(run):
    run("fit left_out.csv -o small.joblib --checkpoint progress")
    assert os.listdir("progress") == []  # made for the fit, and emptied at its end


def test_a_fast_fit_reports_its_target_relations_beside_the_baselines(run):
    flags = "--preset fast --valid left_out.csv --target-relations borders"
    printed = run(f"fit graph.csv {flags} -o fast.joblib")
    assert isinstance(joblib.load("fast.joblib")[-1].estimator_, kg.RidgeCompleter)
    assert re.search(r"borders +\d+ +[01]\.\d\d +0\.\d\d to", printed.err)
    assert "lies in" not in printed.err
    table = parse_table(run("predict fast.joblib --top 5").out)
    assert set(table["relation"]) == {"borders"}
    assert table["reason"].str.contains("borders").all()


def test_a_fit_says_where_it_does_not_beat_the_baselines(run, quick_fits):
    rows = np.random.default_rng(0).integers(100, size=(1100, 2))
    Path("random.tsv").write_text("".join(f"a{head}\tlinks\tb{tail}\n" for head, tail in rows))
    assert "does not clearly beat" in run("predict random.tsv --top 1 --no-reasons").err
