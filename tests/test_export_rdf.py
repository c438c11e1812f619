"""SPARQL updates and N-Triples, run on Oxigraph."""

import pandas as pd
import pyoxigraph as ox
import pytest
from exporting import LABELS, TRIPLE, export_text, make_frame, read_store
from hypothesis import example, given
from hypothesis import strategies as st


@pytest.mark.filterwarnings("ignore:The relations")
def test_sparql_keeps_labels_as_text_and_is_idempotent(tmp_path):
    rows = [(label, label, "http://example.org/a") for label in LABELS]
    store = ox.Store()
    with pytest.warns(UserWarning, match="not absolute IRIs"):
        update = export_text(make_frame(rows), "sparql")
    for _ in range(2):
        store.update(update)
        assert len(store) == len(rows)
    assert read_store(store, tmp_path) == set(rows)


@given(st.lists(st.tuples(*[st.sampled_from(["x:a", "x:b"])] * 3, st.booleans()), max_size=12))
def test_sparql_applies_decisions_in_order(rows):
    initial = {("x:a", "x:a", "x:b"), ("x:b", "x:b", "x:b")}
    expected = set(initial)
    for *triple, label in rows:
        (expected.add if label else expected.discard)(tuple(triple))
    store = ox.Store()
    for name in ("x:target", "x:other"):
        store.extend(ox.Quad(*map(ox.NamedNode, (*triple, name))) for triple in initial)
    frame = pd.DataFrame(rows, columns=[*TRIPLE, "label"])
    store.update(export_text(frame, "sparql", named_graph="x:target", delete_false=True))
    assert {tuple(term.value for term in quad) for quad in store} == {
        *((*triple, "x:target") for triple in expected),
        *((*triple, "x:other") for triple in initial),
    }


def test_sparql_leaves_out_what_it_must_not_state():
    rows = [("x:a", "x:r", tail) for tail in ("x:true", "x:false", "x:zero", "_:b")]
    frame = make_frame(rows, label=[True, False, True, True], weight=[1, 1, 0, 1])
    with pytest.warns(UserWarning, match="Left out 1 of") as caught:
        update = export_text(frame, "sparql")
    assert update == "INSERT DATA {\n<x:a> <x:r> <x:true> .\n}\n"
    for warning, cause in zip(caught, ["weight 0", "labelled false", "blank node"], strict=True):
        assert cause in str(warning.message)


@given(st.text("ab:.-_·é0 ", max_size=4))
@example("a:b")
def test_any_blank_node_label_gives_valid_ntriples(label):
    text = export_text(make_frame([(f"_:{label}", "r", "b")]), "ntriples")
    assert len(list(ox.parse(text, ox.RdfFormat.N_TRIPLES))) == 1
