"""RDF in each syntax. The parsers cannot reach the network, and imports are not followed."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import batched
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote
from xml.etree import ElementTree

lazy import pyhornedowl
lazy import pyoxigraph as ox

from .._files import check_size
from ._base import GraphParts, Source
from ._documents import has_json_keys
from ._namespaces import XSD
from ._ontology import Triple, build_parts
from ._owl import Literal, interpret_statements
from ._xml import check_xml, find_root_name, transcode_xml

# The more compact a syntax is, the more memory each of its bytes takes.
RDF_SIZE_LIMITS = {
    **dict.fromkeys([".nt", ".nq"], 3 * 2**30),
    **dict.fromkeys([".rdf", ".xml", ".owl", ".jsonld", ".json"], 2 * 2**30),
    **dict.fromkeys([".ttl", ".trig", ".n3", ".owx"], 2**30),
    **dict.fromkeys([".ofn", ".omn"], 2**28),
}
# Ids that are no IRIs are written under this one, and relative IRIs are read against it.
_OWN_BASE = "urn:kgcomplete:id/"

_OWL_SYNTAXES = {"owx": "OWL/XML", "ofn": "OWL functional syntax", "omn": "OWL Manchester syntax"}
_COMMENTS = rb"(?:\s|#[^\n]*+)*+"
_LINE_SYNTAXES = ("nt", "nq")
_N3_LOGIC = "http://www.w3.org/2000/10/swap/log#"
_N3_RULES = {f"{_N3_LOGIC}implies", f"{_N3_LOGIC}isImpliedBy", f"{_N3_LOGIC}impliedBy"}
_LOCATED_IRI_COUNT = 20
_BLOCK_LINES = 1000


def is_rdf(source: Source) -> bool:
    """Return whether the suffix is RDF's own, or a ``.json`` file has the keys of JSON-LD."""
    return source.suffix != ".json" or has_json_keys(source, "@context|@graph|@id")


def read_rdf(source: Source) -> GraphParts:
    """Read one file's facts. Its text, types and schema follow in ``combine_ontologies``."""
    data, syntax = _detect_syntax(source)
    check_size(len(data), RDF_SIZE_LIMITS[f".{syntax}"])  # .owl may be any syntax
    if syntax in ("rdf", "owx"):
        check_xml(data)
    if syntax in _OWL_SYNTAXES:
        data, syntax = _convert_owl(data, syntax), "ttl"
    parser = _StatementParser(source, data, syntax)
    ontology = interpret_statements(*parser.parse_statements())
    ontology.ignored += parser.ignored
    return build_parts(
        ontology,
        skipped_rows=parser.skipped_rows,
        row_count=parser.statement_count,
        row_unit="line" if syntax in _LINE_SYNTAXES else "statement",
    )


def _detect_syntax(source: Source) -> tuple[bytes, str]:
    """Return the UTF-8 text and its syntax, which the suffix leaves open for OWL and XML."""
    if source.suffix not in (".owl", ".rdf", ".xml", ".owx"):
        syntax = "jsonld" if source.suffix == ".json" else source.suffix[1:]
        return source.data.removeprefix(codecs.BOM_UTF8), syntax
    data = transcode_xml(source.data)
    if source.suffix != ".owl" or re.match(rb"\s*<[?!]|\s*<[\w:]+\s", data):
        # RDF/XML may also have owl:Ontology as its root, with no OWL/XML element inside.
        is_owl_xml = find_root_name(data) == "Ontology" and not re.search(rb"\srdf:about=", data)
        return data, "owx" if is_owl_xml else "rdf"
    if keyword := re.match(_COMMENTS + rb"(?:Prefix|Ontology)(\s*\(|:)", data):
        return data, "omn" if keyword[1] == b":" else "ofn"
    return data, "ttl"


def _convert_owl(data: bytes, syntax: Any) -> bytes:
    """Return an ontology in one of OWL's own syntaxes as N-Triples."""
    if not find_spec("pyhornedowl"):
        raise ValueError(
            f"It is {_OWL_SYNTAXES[syntax]}. Save it as RDF/XML or Turtle, or install the parser "
            "with: pip install 'kgcomplete[owl]'"
        )
    text = data.decode()
    # The parser refuses entities, which Protégé 4 writes, and garbles CDATA sections.
    if syntax == "owx" and ("<!ENTITY" in text or "<![CDATA[" in text):
        try:
            text = ElementTree.canonicalize(text)
        except ElementTree.ParseError as error:
            raise ValueError(f"Its XML entities cannot be expanded: {error}.") from error
    try:
        ontology: Any = pyhornedowl.open_ontology_from_string(text, syntax)
        statements = ontology.save_to_string("nt").encode()
    except BaseException as error:
        # A panic in Rust is no Exception, and its class cannot be imported.
        if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
            raise
        raise ValueError(
            f"It cannot be read as {_OWL_SYNTAXES[syntax]}: {str(error)[:300]}. If it is valid, "
            "save it as RDF/XML or Turtle."
        ) from error
    # The label of an anonymous individual is written with its prefix twice.
    return re.sub(rb"(?m)(^|> )_:_:", rb"\1_:", statements)


def _get_relative_path(source: Source) -> str:
    """Return the file's path below the directory that holds all files of its argument."""
    directories = [os.path.dirname(os.path.abspath(path)) for path in source.paths]
    path = Path(os.path.abspath(source.path))
    try:
        return path.relative_to(os.path.commonpath(directories)).as_posix()
    except ValueError:  # on different drives
        return path.as_posix()


class _StatementParser:
    """Converts one file's statements to ids, and records those that it leaves out."""

    def __init__(self, source: Source, data: bytes, syntax: str) -> None:
        self.source, self.data, self.syntax = source, data, syntax
        self.document = quote(_get_relative_path(source), errors="replace")
        self.skipped_rows: dict[int, str] = {}
        self.ignored: set[str] = set()
        self.statement_count = 0
        self._ids: dict[Any, str] = {}
        self._invalid_iris: dict[str, str] = {}
        self._blank_node_count = 0

    def parse_statements(self) -> tuple[list[Triple], list[Literal]]:
        """Return the asserted statements: those between resources, and those with a literal."""
        links: list[Triple] = []
        literals: list[Literal] = []
        formulas: set[str] = set()
        ids, convert, invalid = self._ids, self._convert_node, self._invalid_iris
        parse = self._parse_lines if self.syntax in _LINE_SYNTAXES else self._parse_document
        for subject, predicate, term, graph in parse(ox.RdfFormat.from_extension(self.syntax)):
            self.statement_count += 1
            head = ids.get(subject) or convert(subject)
            relation = ids.get(predicate) or convert(predicate)
            is_resource = isinstance(term, ox.NamedNode | ox.BlankNode)
            tail = ids.get(term) or convert(term) if is_resource else ""
            if self.syntax == "n3" and not isinstance(graph, ox.DefaultGraph):
                formulas.add(ids.get(graph) or convert(graph))
            elif self.syntax == "n3" and relation in _N3_RULES:
                formulas.update(key for key in (head, tail) if key.startswith("_:"))
            elif self.syntax == "jsonld" and relation in invalid and ":" not in relation:
                self.ignored.add(relation)  # a key that the context does not define
            elif invalid and (
                cause := invalid.get(head) or invalid.get(relation) or invalid.get(tail)
            ):
                self.skipped_rows[self.statement_count] = cause
            elif is_resource:
                links.append((head, relation, tail))
            elif isinstance(term, ox.Literal):
                literals.append((head, relation, _get_lexical_form(term), term.language or ""))
            else:
                literals.append((head, relation, str(term), ""))  # a triple term
        if formulas:
            self.ignored.add("N3 formulas")
            links = [link for link in links if formulas.isdisjoint(link)]
            literals = [literal for literal in literals if literal[0] not in formulas]
        ids.clear()
        return links, literals

    def _parse_lines(self, rdf_format: Any) -> Iterator[Any]:
        """Yield the statements of valid lines. The parser's own recovery can lose the next line."""
        first_number = 1
        for block in map(b"".join, batched(io.BytesIO(self.data), _BLOCK_LINES, strict=False)):
            lines = block.splitlines()
            try:
                quads = list(ox.parse(block, rdf_format))
            except SyntaxError:
                quads = []
                for number, line in enumerate(lines, first_number):
                    try:
                        quads += list(ox.parse(line, rdf_format))
                    except SyntaxError as error:
                        cause = error.msg.partition(": ")[2][:200]
                        self.skipped_rows[number] = f"is not valid {rdf_format.name} ({cause})"
                        self.statement_count += 1
            first_number += len(lines)
            yield from quads

    def _parse_document(self, rdf_format: Any) -> Iterator[Any]:
        """Yield all statements, with any IRI: a strict parser loses the valid ones around it."""
        base = _OWN_BASE + self.document
        quads = ox.parse(self.data, rdf_format, base_iri=base, lenient=True)
        while True:
            try:
                yield from quads  # after an error, it resumes at the next statement
                return
            except SyntaxError as error:
                self._handle_error(error, rdf_format.name)

    def _handle_error(self, error: SyntaxError, format_name: str) -> None:
        if self.syntax == "n3" and "not allowed in regular RDF" in error.msg:
            self.ignored.add("N3 statements with a variable, or a literal as their subject")
        elif "remote context" in error.msg:
            raise ValueError(
                "Its @context is a URL, and nothing is fetched. Replace the URL with the context "
                'itself, as in "@context": {"@vocab": "https://schema.org/"}.'
            ) from error
        else:
            raise ValueError(f"It is not valid {format_name}: {error.msg}") from error

    def _convert_node(self, node: Any) -> str:
        if isinstance(node, ox.NamedNode):
            key = self._convert_iri(node.value)
        elif self.syntax in _LINE_SYNTAXES and not self.source.index:
            key = str(node)
        else:
            # The parser names an anonymous node at random, and a label holds in one file only.
            key = f"_:f{self.source.index + 1}b{self._blank_node_count}"
            self._blank_node_count += 1
        self._ids[node] = key
        return key

    def _convert_iri(self, iri: str) -> str:
        if iri.startswith(_OWN_BASE) and not re.search(r"[<\n]", iri):
            reference = iri.removeprefix(_OWN_BASE)
            # <#me> needs its file's name only where there are other files.
            if len(self.source.paths) == 1 and reference.startswith(f"{self.document}#"):
                reference = reference.removeprefix(self.document)
            return unquote(reference) or "./"
        try:
            ox.NamedNode(iri)
        except ValueError as error:
            is_unclosed = self.syntax in ("ttl", "trig", "n3") and re.search(r"[<\n]", iri)
            is_located = is_unclosed or len(self._invalid_iris) < _LOCATED_IRI_COUNT
            offset = self.data.find(iri.encode()) if is_located else -1
            line = f" in line {self.data.count(b'\n', 0, offset) + 1}" if offset >= 0 else ""
            if is_unclosed:
                raise ValueError(f"The IRI {iri[:80]!r}{line} has no closing '>'.") from error
            self._invalid_iris[iri] = f"has the invalid IRI {iri[:200]!r}{line} ({error})"
        return iri


def _get_lexical_form(literal: Any) -> str:
    """Return a literal's text, with one spelling for booleans and no time zone on a date."""
    value, datatype = literal.value, literal.datatype.value
    if datatype == f"{XSD}boolean":
        return {"1": "true", "0": "false"}.get(value, value)
    if datatype == f"{XSD}date":
        return re.sub(r"(?:Z|[+-]\d\d:\d\d)$", "", value)
    return value
