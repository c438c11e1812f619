"""Types, attributes, weights, times, edge lists and bad rows in plain tables."""

import csv
import errno
import json
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import (
    get_attribute,
    get_facts,
    get_types,
    read_silently,
    read_with_advice,
    write_files,
)

import kgcomplete as kg
from kgcomplete.io import atomic_write

EDGES = "head,relation,tail\na,feeds,b\nb,feeds,c\n"
RING = [(f"n{index}", f"r{index % 2}", f"n{(index + 1) % 40}") for index in range(40)]


@pytest.fixture(autouse=True)
def work_in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def format_rows(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def test_a_node_table_gives_types_and_attributes():
    nodes = (
        ",id,name,type,length,opened,bank,owner_id\n"
        '0,a,Ash,River|Border,"1,200.5",2020-03-04,left,7\n'
        "1,b,Birch,\"['Lake']\",#DIV/0!,,right,8\n"
        "2,c,Cedar,,3,1999-12-31,left,9\n"
    )
    write_files({"e.csv": EDGES.replace("\n", ",x\n"), "n.csv": nodes})
    graph = read_silently("e.csv", "n.csv")
    assert get_types(graph) == {"a": ["Border", "River"], "b": ["Lake"]}
    assert get_attribute(graph, "length") == {"a": 1200.5, "c": 3}
    assert get_attribute(graph, "opened")["a"] == pd.Timestamp(2020, 3, 4)
    assert graph.attributes["bank"].tolist() == ["left", "right", "left"]
    assert graph.ignored_columns == ["e.csv: x", "n.csv: column 0", "n.csv: owner_id"]


def test_node_tables_decide_together_how_to_read_a_date():
    files = {"1.csv": "id,opened\na,03/04/2020\n", "2.csv": "id,opened\nb,25/04/2020\n"}
    write_files(files | {"e.csv": EDGES})
    graph = read_silently("e.csv", list(files))
    assert get_attribute(graph, "opened")["a"] == pd.Timestamp(2020, 4, 3)
    assert graph.entities["description"].tolist() == ["", "", ""]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["03/04/2020", "05/06/2021", ""], "'03/04/2020'.* ambiguous"),
        (['"1,234"', '"2,345"', ""], "'1,234'.* ambiguous"),
        (["1.5", "2.5", "about 3"], "'about 3'"),
    ],
)
def test_doubtful_values_get_a_warning_and_no_guess(values, cause):
    write_files(
        {
            "e.csv": EDGES,
            "n.csv": "id,name,size\n" + format_rows(zip("abc", "ABC", values, strict=True)),
        }
    )
    with pytest.warns(UserWarning, match=f"n.csv: The column 'size' .*{cause}"):
        graph = kg.read_graph("e.csv", "n.csv")
    assert (list(graph.attributes), graph.ignored_columns) == ([], ["n.csv: size"])


def test_a_total_and_unnamed_numbers_are_not_read_as_descriptions():
    write_files(
        {"e.csv": EDGES, "total.csv": "id,size\na,1\nb,2\nTotal,3\n", "bare.csv": "a,1.5\nb,2\n"}
    )
    with pytest.raises(ValueError, match="row 4 is a total"):
        kg.read_graph("e.csv", "total.csv")
    graph = read_with_advice("e.csv", "holds numbers, not text", descriptions="bare.csv")
    assert graph.entities.loc["a", "description"] == "1.5"


def test_decimal_and_date_tails_are_attributes():
    rows = "a,length,1.5\nb,length,2\nd,length,NA\na,opened,2020-03-04\na,zone,7\na,code,038.9\n"
    write_files({"e.csv": EDGES + rows})
    graph = read_silently("e.csv")
    assert list(graph.relations.index) == ["code", "feeds", "zone"]
    assert list(graph.entities.index) == ["038.9", "7", "a", "b", "c", "d"]
    assert get_attribute(graph, "length") == {"a": 1.5, "b": 2}
    assert get_attribute(graph, "opened") == {"a": pd.Timestamp(2020, 3, 4)}


def test_dotted_codes_that_are_known_entities_stay_entities():
    rows = "a,has,250.01\nb,has,401.9\n"
    write_files(
        {
            "e.csv": EDGES + rows,
            "is_a.tsv": "250.01\tis_a\t250\n",
            "n.tsv": "401.9\tHypertension.\n",
        }
    )
    write_files({"decisions.csv": "head,relation,tail,label\na,has,250.01,true\n"})
    assert "has" not in kg.read_graph("e.csv").relations.index
    for arguments in [(["e.csv", "is_a.tsv"],), ("e.csv", "n.tsv"), ("decisions.csv",)]:
        assert ("a", "has", "250.01") in get_facts(kg.read_graph(*arguments))


def test_splits_keep_their_rows_when_some_are_attributes():
    write_files(
        {
            "train.csv": EDGES + "a,length,1.5\n",
            "valid.tsv": "a\tfeeds\tc\n",
            "test.tsv": "c\tlength\t2\nc\tfeeds\ta\n",
        }
    )
    splits = kg.read_splits(".")
    assert [len(splits.train), list(splits.valid), list(splits.test)] == [
        2,
        [("a", "feeds", "c")],
        [("c", "feeds", "a")],
    ]
    assert get_attribute(splits.train, "length") == {"a": 1.5, "c": 2}


def test_weights_and_times_by_name():
    rows = "head;relation;tail;Confidence;date\na;r;b;0,5;25.12.2020\nb;r;c;;\n"
    write_files({"1.csv": rows, "2.csv": "c,r,d\n"})
    graph = read_silently(["1.csv", "2.csv"])
    assert graph.weights.tolist() == [0.5, 1, 1]
    assert graph.triples["time"].tolist() == [pd.Timestamp(2020, 12, 25), pd.NaT, pd.NaT]
    assert read_silently("1.csv", columns=["head", "relation", "tail"]).weights is None


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("", ["2020-01-01", "2021-01-01"]),
        ("", ["1577836800", "1609459200"]),
        ("", ["2020", "2021"]),
        ("head,relation,tail,when\n", ["2020-01-01T01:00+01:00", "2021-01-01T00:00Z"]),
        ("head,relation,tail,timestamp\n", ["20200101", "20210101"]),
    ],
)
def test_a_fourth_column_of_times(header, cells):
    write_files({"e.csv": f"{header}a,r,b,{cells[0]}\nb,r,c,{cells[1]}\n"})
    assert read_silently("e.csv").triples["time"].tolist() == list(pd.to_datetime(["2020", "2021"]))


def test_doubtful_weights_and_times():
    write_files(
        {
            "steps.csv": "a,r,b,24\nb,r,c,48\n",
            "signed.csv": "source,target,weight\na,b,1\nb,c,-1\n",
            "dates.csv": "head,relation,tail,date\na,r,b,03/04/2020\n",
        }
    )
    assert read_with_advice("steps.csv", "time or a weight", -1).weights.tolist() == [24, 48]
    assert read_with_advice("signed.csv", "Row 3 has the weight -1").weights is None
    with pytest.warns(UserWarning, match="'date' is not a time.*03/04/2020"):
        assert kg.read_graph("dates.csv").ignored_columns == ["dates.csv: date"]


@pytest.mark.parametrize(
    "content",
    [
        "source,target\n1,2\n2,3\n",
        "target;id;source;weight\n2;x;1;0.5\n3;y;2;2\n",
        "1 2\n2 3\n",
        "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
        "% asym unweighted\n1 2 \n2 3 \n",
    ],
)
def test_an_edge_list_has_one_relation(content):
    write_files({"e.txt": content})
    assert get_facts(read_silently("e.txt")) == [("1", "related_to", "2"), ("2", "related_to", "3")]


def test_networkx_edge_lists():
    network = nx.DiGraph(
        [("a", "b", {"relation": "r", "weight": 0.5}), ("b", "c", {"relation": "s"})]
    )
    nx.write_edgelist(network, "data.edgelist")
    nx.write_edgelist(nx.path_graph(2), "plain.edgelist")
    graph = read_silently(["data.edgelist", "plain.edgelist"])
    assert get_facts(graph) == [("0", "related_to", "1"), ("a", "r", "b"), ("b", "s", "c")]
    assert graph.weights.tolist() == [0.5, 1, 1]


def test_descriptions_are_not_taken_for_an_edge_list():
    write_files({"e.tsv": "a\tThe first.\nb\tThe second.\n"})
    assert len(read_with_advice("e.tsv", "no tail is also a head")) == 2


def test_types_beside_the_ids_of_edges():
    write_files(
        {"e.csv": "source_id,source_type,relation,target_id,target_type\n1,Drug,r,1,Gene\n"}
    )
    with pytest.warns(UserWarning, match="'1' has several types"):
        assert get_types(kg.read_graph("e.csv")) == {"1": ["Drug", "Gene"]}


def test_edge_lists_in_doubt():
    write_files({"1.csv": "source,target,season\na,b,spring\n", "2.csv": "a,b\n", "3.csv": "b,c\n"})
    assert get_facts(read_with_advice("1.csv", "for the relation", 0)) == [("a", "related_to", "b")]
    assert get_facts(read_with_advice("1.csv", "for the relation", 1)) == [("a", "spring", "b")]
    with pytest.warns(UserWarning, match="no relation column"):
        kg.read_graph(["2.csv", "3.csv"])


@pytest.mark.parametrize("header", ["", "protein1 protein2 combined_score\n"])
def test_a_third_column_of_weights_is_not_the_tail(header):
    write_files(
        {"e.txt": header + format_rows([(h, t, i + 1.5) for i, (h, _, t) in enumerate(RING)], " ")}
    )
    graph = read_with_advice("e.txt", "header")
    assert list(graph.triples["tail"]) == [tail for _, _, tail in RING]
    assert graph.weights[:2].tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    "triples",
    [
        RING,
        [(f"user{index}", f"r{index % 2}", f"item{index}") for index in range(20)],
        [(str(index), str(index % 3), str(index * 7 % 30)) for index in range(30)],
    ],
)
def test_head_tail_relation_order_is_noticed(triples):
    write_files(
        {
            "hrt.tsv": format_rows(triples, "\t"),
            "htr.tsv": format_rows([(h, t, r) for h, r, t in triples], "\t"),
        }
    )
    assert list(read_silently("hrt.tsv")) == triples
    assert list(read_with_advice("htr.tsv", "third like the relation")) == triples


def test_a_few_bad_rows_of_all_files_get_one_warning():
    rows = [("head", "relation", "tail"), *RING, ("a", "", "b"), *RING, ("a", "b"), ("#", "", "")]
    records = (
        "".join(json.dumps({"h": h, "r": r, "t": t}) + "\n" for h, r, t in RING) + '\n{"h": \n'
    )
    write_files({"e.csv": format_rows(rows), "e.jsonl": records})
    with pytest.warns(UserWarning, match="Skipped") as caught:
        assert list(kg.read_graph(["e.csv", "e.jsonl"])) == RING * 3
    assert [str(warning.message) for warning in caught] == [
        "e.csv: Skipped 3 of 83 rows: row 42 has no relation; row 83 has 2 cells, not 3: "
        "['a', 'b']; row 84 has no relation. "
        "e.jsonl: Skipped 1 of 41 lines: line 42 is not valid JSON."
    ]
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="3 of 83 rows cannot be read"):
        kg.read_graph("e.csv", max_bad_rows=0)


def test_many_bad_rows_are_refused_with_the_option_that_skips_them():
    write_files({"e.csv": EDGES + "a,,b\n" * 7})
    with pytest.warns(UserWarning, match="Skipped 7 of 9 rows"):
        assert len(read_with_advice("e.csv", "7 of 9 rows .* row 4 has no relation.* 2 more")) == 2


cells = st.sampled_from(["", "a", "b c", "d,e", 'f"g', "h\ni", "j;k"])


@pytest.mark.filterwarnings("ignore:.*Skipped")
@given(
    rows=st.lists(st.lists(cells, min_size=2, max_size=5), max_size=12),
    separator=st.sampled_from(",;"),
)
def test_ragged_rows_match_the_csv_module(rows, separator):
    rows = [["x", "y", "z"]] * 13 + rows
    with Path("e.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["subject", "predicate", "object"], *rows])
    expected = [
        tuple(row[:3]) for row in rows if len(row) >= 3 and all(row[:3]) and not any(row[3:])
    ]
    assert list(kg.read_graph("e.csv", max_bad_rows=12)) == expected


def test_a_failed_write_names_its_file():
    with pytest.raises(OSError, match=r"No space.*out\.csv"), atomic_write("out.csv"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(Path().iterdir()) == []


def test_the_result_is_kept_if_its_file_is_locked(monkeypatch):
    def refuse_replace(source, target):
        raise PermissionError(errno.EACCES, "Access is denied")

    Path("out.csv.gz").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse_replace)
    with pytest.raises(PermissionError, match=r"Cannot replace out\.csv\.gz") as error:
        kg.write_triples(kg.KnowledgeGraph(RING), "out.csv.gz")
    assert list(kg.read_graph(str(error.value).rpartition(" is in ")[2][:-1])) == RING
    assert Path("out.csv.gz").read_text() == "old"
