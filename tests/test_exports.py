"""What holds across the export formats: decisions, reasons, suffixes and options."""

import csv
import io

import pandas as pd
import pyoxigraph as ox
import pytest
from exporting import (
    LABELS,
    export_text,
    make_frame,
    open_database,
    read_store,
    read_template,
)

import kgcomplete as kg
from kgcomplete.graph import escape_controls
from kgcomplete.io import read_decisions
from kgcomplete.io.exports import EXPORTS


@pytest.fixture
def database(tmp_path):
    with open_database(tmp_path) as database:
        yield database


DECISIONS = make_frame(
    [("x:a", "is_a", f"x:{name}") for name in ("old", "new", "kept", "rejected", "undecided")],
    label=pd.array([False, True, True, False, None], "boolean"),
    proposal=["removal", "replacement", "removal", "addition", "addition"],
)


@pytest.mark.filterwarnings("ignore:Left out", "ignore:Nodes are matched", "ignore:Ids that")
def test_a_database_gets_the_accepted_removals_and_no_other_deletion(database, tmp_path):
    before = [("x:a", "is_a", f"x:{name}") for name in ("old", "kept", "rejected", "undecided")]
    expected = {*before[1:], ("x:a", "is_a", "x:new")}
    for entity in ["x:a", *DECISIONS["tail"]]:
        database.run("CREATE (:Thing {id: $id})", id=entity)
    store = ox.Store()
    for frame in (make_frame(before), DECISIONS):
        assert database.apply(frame) == []
        store.update(export_text(frame, "sparql"))
    assert set(database.count_edges()) == read_store(store, tmp_path) == expected


def test_robot_gets_removals_as_a_second_template_and_every_omission_is_named():
    with pytest.warns(UserWarning, match="Left out") as caught:
        additions, removals = (export_text(DECISIONS, name) for name in ("robot", "robot-removals"))
    assert read_template(additions)[1] == [("x:a", "SC x:new")]
    assert read_template(removals)[1] == [("x:a", "SC x:old")]
    causes = [
        "undecided",
        "format='robot-removals'",
        "labelled false",
        "kept facts",
        "undecided",
        "format='robot'",
    ]
    for warning, cause in zip(caught, causes, strict=True):
        assert cause in str(warning.message)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_table_keeps_undecided_rows(tmp_path, suffix):
    kg.write_triples(DECISIONS, tmp_path / f"out{suffix}")
    found = read_decisions(tmp_path / f"out{suffix}")
    pd.testing.assert_frame_equal(found, DECISIONS, check_dtype=False)


@pytest.mark.filterwarnings("ignore:Nodes are matched")
def test_every_format_carries_the_reason_as_text(database):
    reasons = [*LABELS, "\\u000a } ; DROP ALL #", '"quoted']
    expected = list(map(escape_controls, reasons))
    rows = [("x:a", "x:r", f"x:{index:02}") for index in range(len(reasons))]
    frame = make_frame(rows, reason=reasons)

    for entity in ["x:a", *frame["tail"]]:
        database.run("CREATE (:Thing {id: $id})", id=entity)
    database.apply(frame)
    found = database.run("MATCH ()-[r]->(t) RETURN r.kgcomplete_reason AS reason ORDER BY t.id")
    assert [row["reason"] for row in found] == expected

    update = export_text(frame, "sparql")
    (store := ox.Store()).update(update)
    assert len(store) == len(rows)
    assert "\\u" not in update
    lines = export_text(frame, "ntriples").splitlines()
    assert [line.partition(" . # ")[2].replace("\\ u", "\\u") for line in lines] == expected

    guarded = [f"'{text}" if text[0] in "=@" else text for text in expected]
    template = io.StringIO(export_text(frame, "robot"))
    assert [row[-1] for row in csv.reader(template, delimiter="\t", escapechar="\\")][2:] == guarded
    cells = [line.split("\t")[-1] for line in export_text(frame, "kgx").splitlines()]
    assert cells == ["description", *guarded[:-1], "'\"quoted"]


@pytest.mark.filterwarnings("ignore:Ids that")
def test_a_kept_fact_does_not_carry_the_reason_against_it():
    lines = export_text(DECISIONS[:3].assign(reason="Why."), "sparql").splitlines()
    assert [line.endswith("# Why.") for line in lines if line.startswith("<")] == [
        True,
        True,
        False,
    ]


def test_suspected_errors_are_not_exported_as_facts():
    with pytest.raises(ValueError, match="would state the suspected errors as facts"):
        export_text(make_frame([("A:1", "is_a", "A:2")], error_probability=0.9), "robot")


SIGNATURES = {
    "tsv": b"head\trelation",
    "csv": b"head,relation",
    "xlsx": b"xl/workbook.xml",
    "parquet": b"PAR1",
    "ntriples": b"<A:1> <B:r> <A:2> .",
    "cypher": b"MERGE (h)-[r:`B:r`]->(t)",
    "sparql": b"INSERT DATA",
    "robot": b"SC B:r some %",
    "robot-removals": b"SC B:r some %",
    "kgx": b"urn:uuid:",
}


@pytest.mark.filterwarnings("ignore:Nodes are matched")
@pytest.mark.parametrize(
    ("format", "suffix"), [(row.name, suffix) for row in EXPORTS for suffix in row.suffixes]
)
def test_every_suffix_writes_its_format(tmp_path, format, suffix):
    frame = make_frame([("A:1", "B:r", "A:2")], probability=0.5)
    if format == "robot-removals":
        frame = frame.assign(label=False, proposal="removal")
    is_ambiguous = format in ("robot", "robot-removals", "kgx") and suffix != ".jsonl"
    path, options = tmp_path / f"out{suffix}", {"format": format} if is_ambiguous else {}
    kg.write_triples(frame, path, **options)
    assert SIGNATURES[format] in path.read_bytes()
    kg.write_triples(frame[:0], path, **options)
    assert b"A:1" not in path.read_bytes()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("out.csv", {"format": "neo4j"}, "format must be one of .*cypher"),
        ("out.csv", {"format": "kgx"}, "End it with one of .tsv, .jsonl"),
        ("out.csv", {"node_key": "id"}, "node_key is for cypher, not for csv"),
        ("out.nt", {"delete_false": True}, "delete_false is for cypher and sparql"),
        ("out.cypher", {}, r"The ids are numbers.*node_key='id\(\)'"),
        ("out.cypher", {"node_key": "a\\u0060"}, "no backslash"),
        ("out.cypher", {"node_key": ""}, "must be 'property'"),
        ("out.ru", {"named_graph": "a> b"}, "not an absolute IRI"),
        ("out.tsv", {"format": "robot"}, "No row can be written.*CURIE"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, name, options, cause):
    with pytest.raises(ValueError, match=cause):
        kg.write_triples(make_frame([("0", "R", "1")]), tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("format", ["ntriples", "cypher", "sparql", "robot", "kgx"])
def test_the_text_false_is_not_taken_for_a_true_label(format):
    with pytest.raises(ValueError, match="must be True or False"):
        export_text(make_frame([("A:1", "B:r", "A:2")], label="false"), format)
