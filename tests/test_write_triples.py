import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import kgcomplete as kg
from kgcomplete.io import atomic_write, check_output, guard_formula

TRIPLE = ["head", "relation", "tail"]
AWKWARD = [
    *["=1+1", "'=1", "-1", "'-1", "@a", " a ", " ", "e\u0301", "a\xa0b", "007", "NA", "#N/A"],
    *['"', '"a"', 'a"b', "a,b", "a;=b", "a|b", "a\tb", "a\nb", "\r", "a\r\nb", "\0", "a\0b"],
    *["_:b", "_:", "a:b", "..", "%41", "urn:kgcomplete:id/a", "_x0041_", "<r>a</r>"],
]
ids = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=4)
triples = st.lists(st.tuples(ids, ids, ids), min_size=1, max_size=4)
ALL_AWKWARD = [(label, label, label) for label in AWKWARD]

pytestmark = pytest.mark.filterwarnings("ignore:The relations")


def suggestions(rows):
    frame = pd.DataFrame(rows, columns=TRIPLE, dtype=object)
    return frame.assign(probability=0.25, head_name=frame["head"])


@pytest.mark.parametrize("suffix", ["tsv", "csv", "xlsx", "parquet", "nt"])
@given(rows=triples)
@example(rows=ALL_AWKWARD)
def test_any_ids_read_back(tmp_path, suffix, rows):
    kg.write_triples(suggestions(rows), tmp_path / f"out.{suffix}")
    assert set(kg.read_graph(tmp_path / f"out.{suffix}")) == set(rows)


@given(rows=triples)
@example(rows=ALL_AWKWARD)
def test_decisions_from_another_csv_writer_read_back(tmp_path, rows):
    with (tmp_path / "decisions.csv").open("w", encoding="utf-8", newline="") as file:
        file.write("head,relation,tail,label\r\n")
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerows([*map(guard_formula, row), "false"] for row in rows)
    assert list(kg.read_graph(tmp_path / "decisions.csv")) == [(*row, False) for row in rows]


@pytest.mark.parametrize("suffix", ["csv.gz", "tsv.bz2", "parquet.xz", "xlsx.zip", "CSV"])
def test_a_labelled_graph_reads_back_compressed(tmp_path, suffix):
    graph = kg.KnowledgeGraph([(1, "r", "b", True), ("b", "r", "c", False)])
    kg.write_triples(graph, tmp_path / f"out.{suffix}")
    expected = [("1", "r", "b", True), ("b", "r", "c", False)]
    assert list(kg.read_graph(tmp_path / f"out.{suffix}")) == expected


def test_a_stream_gets_plain_tsv():
    stream = io.StringIO()
    frame = suggestions([("a, b", "r", "c")]).assign(probability=np.float32(0.1))
    kg.write_triples(frame.iloc[:, ::-1], stream)
    assert stream.getvalue() == (
        "head\trelation\ttail\thead_name\tprobability\na, b\tr\tc\ta, b\t0.1\n"
    )


def test_formulas_stay_text(tmp_path):
    frame = suggestions([("=1+1", "+A1", "@SUM(1)"), ("-A1", " =A1", "{=A1}")])
    kg.write_triples(frame, tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows(min_row=2))
    assert [[cell.data_type for cell in row] for row in rows] == [list("sssns")] * 2
    assert [[cell.value for cell in row] for row in rows] == frame.to_numpy().tolist()
    kg.write_triples(frame, tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").to_numpy().tolist() == [
        ["'=1+1", "'+A1", "'@SUM(1)", 0.25, "'=1+1"],
        ["'-A1", "' =A1", "{=A1}", 0.25, "'-A1"],
    ]


def test_ntriples_keep_iris_and_refuse_false_rows(tmp_path):
    frame = suggestions([("http://example.org/a", "is a", "x> <y")])
    kg.write_triples(frame, tmp_path / "out.nt")
    assert (tmp_path / "out.nt").read_text() == (
        "<http://example.org/a> <urn:kgcomplete:id/is%20a> <urn:kgcomplete:id/x%3E%20%3Cy> .\n"
    )
    with pytest.raises(ValueError, match="labelled false"):
        kg.write_triples(frame.assign(label=False), tmp_path / "out.nt")


@pytest.mark.parametrize("suffix", ["tsv", "csv", "xlsx", "parquet", "nt"])
def test_no_suggestions_is_no_error(tmp_path, suffix):
    kg.write_triples(suggestions([]), tmp_path / f"out.{suffix}")
    with pytest.raises(ValueError, match="no triples"):
        kg.read_graph(tmp_path / f"out.{suffix}")


def test_mistakes_are_refused_before_anything_is_written(tmp_path):
    frame = suggestions([("a", "r", "b")])
    with pytest.raises(ValueError, match="format"):
        check_output(tmp_path / "out.doc")
    with pytest.raises(FileNotFoundError, match="folder does not exist"):
        kg.write_triples(frame, tmp_path / "nowhere" / "out.csv")
    with pytest.raises(ValueError, match="no column 'tail'"):
        kg.write_triples(frame.drop(columns="tail"), tmp_path / "out.csv")
    with pytest.raises(ValueError, match="32,767 characters"):
        kg.write_triples(frame.assign(note="x" * 40_000), tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    path.chmod(0o600)

    def interrupted():
        with atomic_write(path, "w") as file:
            file.write("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    with atomic_write(path) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
