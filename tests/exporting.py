"""Helpers for the tests of export formats. Cypher runs on ArcadeDB, in this process."""

import csv
import io
import re
from collections import Counter
from contextlib import contextmanager

import arcadedb
import pandas as pd
import pyoxigraph as ox

import kgcomplete as kg

TRIPLE = ["head", "relation", "tail"]
LABELS = [
    *["O'Neil", 'a "b"', "line\nbreak", "a\r\nb\tc", "`", "a`]->(x) //", "\\", "a\\", "\\'"],
    *["\\u0027", "\\u0060", "\\n", "=1+1", "@a", "中文 😀", "{head}", "$x", "a;b", "> <", "\x1b"],
]
OBO = "http://purl.obolibrary.org/obo/"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"


def make_frame(rows, **columns):
    return pd.DataFrame(rows, columns=TRIPLE, dtype=object).assign(**columns)


def export_text(frame, format, **options):
    kg.write_triples(frame, stream := io.StringIO(), format=format, **options)
    return stream.getvalue()


class CypherDatabase:
    def __init__(self, database):
        self.database = database

    def run(self, statement, **parameters):
        with self.database.transaction():
            result = self.database.command("opencypher", statement, parameters)
            return result.to_list() if result else []

    def apply(self, frame, **options):
        """Run the script, and return the rows that it reports as skipped."""
        statements = re.findall(
            r"^OPTIONAL MATCH \(n.*?;$", export_text(frame, "cypher", **options), re.M | re.S
        )
        return [row for statement in statements for row in self.run(statement)[0]["skipped"]]

    def count_edges(self, key="id"):
        rows = self.run(f"MATCH (a)-[r]->(b) RETURN a.{key} AS h, type(r) AS r, b.{key} AS t")
        return Counter((row["h"], row["r"], row["t"]) for row in rows)

    def count_nodes(self):
        return self.run("MATCH (n) RETURN count(n) AS count")[0]["count"]


def read_store(store, tmp_path):
    (tmp_path / "dump.nq").write_bytes(store.dump(format=ox.RdfFormat.N_QUADS))
    return set(kg.read_graph(tmp_path / "dump.nq"))


def read_template(text):
    """Return the header row, and each row's class and expression as ROBOT substitutes them."""
    header, templates, *rows = csv.reader(io.StringIO(text), delimiter="\t", escapechar="\\")
    assert all(header)
    assert templates[0] == "ID"
    axioms = [
        (row[0], template.replace("%", cell))
        for row in rows
        for template, cell in zip(templates[1:], row[1:], strict=True)
        if template and cell
    ]
    return header, axioms


@contextmanager
def open_database(directory):
    with arcadedb.create_database(str(directory / "database")) as database:
        yield CypherDatabase(database)
