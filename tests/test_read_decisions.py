"""The files that a review page exports, alone and beside a graph's files."""

import pytest
from reading import read_silently, write_files

import kgcomplete as kg
from kgcomplete.io import read_decisions

HEADER = "head,relation,tail,label,proposal,decided_at\n"
GRAPH = "head,relation,tail\na,r,b\nb,r,c\n"


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffhead,relation,tail,label\n"é","r","b",false\n',  # as 0.2.0 wrote it
        "\ufeffhead,relation,tail,label,proposal\né,r,b,false,addition\n",
    ],
)
@pytest.mark.parametrize(
    "columns",
    [["from", "rel", "to"], [2, 1, 0], ["head", "relation", "tail"], ["tail", "relation", "head"]],
)
def test_decisions_are_read_by_their_own_header(text, columns):
    write_files({"decisions.csv": text})
    graph = read_silently("decisions.csv", columns=columns, encoding="cp1252")
    assert list(graph) == [("é", "r", "b", False)]
    assert not graph.ignored_columns


def test_columns_still_leave_out_the_label_of_another_table():
    write_files({"own.csv": "head,relation,tail,label\na,r,b,false\n"})
    assert list(read_silently("own.csv", columns=["head", "relation", "tail"])) == [("a", "r", "b")]


def test_only_an_accepted_removal_withdraws_a_fact():
    rows = "a,r,b,false,removal,\nb,r,c,false,addition,\n"
    write_files({"graph.csv": GRAPH, "decisions.csv": HEADER + rows})
    for paths in (["graph.csv", "decisions.csv"], ["decisions.csv", "graph.csv"]):
        expected = [("a", "r", "b", False), ("b", "r", "c", False), ("b", "r", "c", True)]
        assert sorted(read_silently(paths)) == expected


def test_an_undecided_row_states_nothing():
    rows = "a,r,b,undecided,removal,2027-01-02T00:00:00Z\na,r,c,Undecided,addition,\n"
    write_files({"graph.csv": GRAPH, "decisions.csv": HEADER + rows})
    graph = read_silently(["graph.csv", "decisions.csv"])
    assert list(graph) == [("a", "r", "b", True), ("b", "r", "c", True)]
    assert read_decisions("decisions.csv")["label"].isna().tolist() == [True, True]
    with pytest.warns(UserWarning, match="Left out 2 undecided rows.*undecided="):
        assert len(kg.read_graph("decisions.csv")) == 0
    write_files({"train.csv": GRAPH, "valid.csv": GRAPH, "test.csv": HEADER + rows})
    assert len(kg.read_splits(".").test) == 0


@pytest.mark.parametrize(("day", "label"), [(1, True), (3, None)])
def test_the_later_of_a_decision_and_a_take_back_holds(day, label):
    write_files(
        {
            "first.csv": f"{HEADER}a,r,c,true,addition,2027-01-02T00:00:00.000Z\n",
            "second.csv": f"{HEADER}a,r,c,undecided,addition,2027-01-0{day}T00:00:00.000Z\n",
        }
    )
    with pytest.warns(UserWarning, match="decided in one row and undecided in another"):
        decisions = read_decisions(["first.csv", "second.csv"])
    assert [row["label"] for row in decisions.to_dict("records")] == [label]
