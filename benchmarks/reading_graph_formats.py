"""Measure the CPU time and peak memory of read_graph on each ontology and graph format.

python benchmarks/reading_graph_formats.py [--triples 100000 1000000] [--formats obo sif]

A file has five facts, a name and a definition for each entity. Four fifths of an ontology's facts
are existential restrictions. Each file is written and read by a process of its own.
"""

import argparse
import json
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from kgcomplete import read_graph

FACTS_PER_ENTITY = 5
BASE = "http://purl.obolibrary.org/obo/"
PREFIXES = {
    "": BASE,
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
}

type Term = tuple[str, str, str, list[tuple[str, str]]]  # id, name, definition, (relation, tail)


def generate_terms(triple_count: int) -> list[Term]:
    rng, terms = random.Random(0), []
    entity_count = triple_count // FACTS_PER_ENTITY
    for index in range(entity_count):
        links = [("is_a", f"X_{index // 2:07}")]
        for relation in rng.sample(range(20), FACTS_PER_ENTITY - 1):
            links.append((f"R_{relation:07}", f"X_{rng.randrange(entity_count):07}"))
        definition = f"A generated term that has the number {index + 1} in this ontology."
        terms.append((f"X_{index + 1:07}", f"term number {index + 1}", definition, links))
    return terms


def format_turtle(terms: list[Term], uses_restrictions: bool = False) -> Iterator[str]:
    yield from (f"@prefix {prefix}: <{iri}> ." for prefix, iri in PREFIXES.items())
    for key, name, definition, links in terms:
        yield f':{key} rdfs:label "{name}" ; rdfs:comment "{definition}" ;'
        for relation, tail in links:
            if relation == "is_a":
                yield f"  rdfs:subClassOf :{tail} ;"
            elif uses_restrictions:
                restriction = f"owl:onProperty :{relation} ; owl:someValuesFrom :{tail}"
                yield f"  rdfs:subClassOf [ a owl:Restriction ; {restriction} ] ;"
            else:
                yield f"  :{relation} :{tail} ;"
        yield "  a owl:Class ." if uses_restrictions else "  ."


def format_rdf(terms: list[Term], syntax: str, uses_restrictions: bool = False) -> Iterator[str]:
    quads = ox.parse("\n".join(format_turtle(terms, uses_restrictions)), ox.RdfFormat.TURTLE)
    data = ox.serialize(quads, format=ox.RdfFormat.from_extension(syntax), prefixes=PREFIXES)
    yield data.decode()


def format_owl_xml(terms: list[Term]) -> Iterator[str]:
    yield f'<Ontology xmlns="{PREFIXES["owl"]}" ontologyIRI="{BASE}x">'
    for key, name, definition, links in terms:
        term = f'<Class IRI="{BASE}{key}"/>'
        yield f"<Declaration>{term}</Declaration>"
        for predicate, text in [("label", name), ("comment", definition)]:
            yield (
                f'<AnnotationAssertion><AnnotationProperty IRI="{PREFIXES["rdfs"]}{predicate}"/>'
                f"<IRI>{BASE}{key}</IRI><Literal>{text}</Literal></AnnotationAssertion>"
            )
        for relation, tail in links:
            parent = f'<Class IRI="{BASE}{tail}"/>'
            if relation != "is_a":
                parent = f'<ObjectProperty IRI="{BASE}{relation}"/>{parent}'
                parent = f"<ObjectSomeValuesFrom>{parent}</ObjectSomeValuesFrom>"
            yield f"<SubClassOf>{term}{parent}</SubClassOf>"
    yield "</Ontology>"


def format_functional(terms: list[Term]) -> Iterator[str]:
    yield from (f"Prefix({prefix}:=<{iri}>)" for prefix, iri in PREFIXES.items())
    yield "Ontology("
    for key, name, definition, links in terms:
        yield f'Declaration(Class(:{key})) AnnotationAssertion(rdfs:label :{key} "{name}")'
        yield f'AnnotationAssertion(rdfs:comment :{key} "{definition}")'
        for relation, tail in links:
            parent = f"ObjectSomeValuesFrom(:{relation} :{tail})"
            yield f"SubClassOf(:{key} {f':{tail}' if relation == 'is_a' else parent})"
    yield ")"


def format_manchester(terms: list[Term]) -> Iterator[str]:
    yield from (f"Prefix: {prefix}: <{iri}>" for prefix, iri in PREFIXES.items())
    yield f"Ontology: <{BASE}x>"
    for key, name, definition, links in terms:
        yield f'Class: {key}\n  Annotations: rdfs:label "{name}", rdfs:comment "{definition}"'
        parents = (tail if name == "is_a" else f"{name} some {tail}" for name, tail in links)
        yield f"  SubClassOf: {', '.join(parents)}"


def format_obo(terms: list[Term]) -> Iterator[str]:
    for key, name, definition, links in terms:
        yield f'[Term]\nid: {key}\nname: {name}\ndef: "{definition}" []'
        for relation, tail in links:
            yield f"is_a: {tail}" if relation == "is_a" else f"relationship: {relation} {tail}"


def format_obo_graphs(terms: list[Term]) -> Iterator[str]:
    nodes = [
        {"id": BASE + key, "lbl": name, "type": "CLASS", "meta": {"definition": {"val": text}}}
        for key, name, text, _ in terms
    ]
    edges = [
        {"sub": BASE + key, "pred": name if name == "is_a" else BASE + name, "obj": BASE + tail}
        for key, *_, links in terms
        for name, tail in links
    ]
    yield json.dumps({"graphs": [{"nodes": nodes, "edges": edges}]})


def format_graphml(terms: list[Term]) -> Iterator[str]:
    yield "<graphml>"
    for index, name in enumerate(["name", "description", "relation"]):
        yield f'<key id="d{index}" attr.name="{name}" attr.type="string"/>'
    yield '<graph edgedefault="directed">'
    for key, name, text, links in terms:
        yield f'<node id="{key}"><data key="d0">{name}</data><data key="d1">{text}</data></node>'
        for relation, tail in links:
            yield f'<edge source="{key}" target="{tail}"><data key="d2">{relation}</data></edge>'
    yield "</graph></graphml>"


def format_node_link(terms: list[Term]) -> Iterator[str]:
    nodes = [{"id": key, "name": name, "description": text} for key, name, text, _ in terms]
    edges = [
        {"source": key, "relation": relation, "target": tail}
        for key, *_, links in terms
        for relation, tail in links
    ]
    yield json.dumps({"directed": True, "nodes": nodes, "edges": edges})


def format_sif(terms: list[Term]) -> Iterator[str]:
    return (f"{key}\t{relation}\t{tail}" for key, *_, links in terms for relation, tail in links)


FORMATS: dict[str, tuple[str, Callable[[list[Term]], Iterator[str]]]] = {
    "n-triples": ("nt", partial(format_rdf, syntax="nt")),
    "turtle": ("ttl", format_turtle),
    "json-ld": ("jsonld", partial(format_rdf, syntax="jsonld")),
    "rdf-xml": ("rdf", partial(format_rdf, syntax="rdf")),
    "owl-in-rdf-xml": ("owl", partial(format_rdf, syntax="rdf", uses_restrictions=True)),
    "owl-xml": ("owx", format_owl_xml),
    "owl-functional": ("ofn", format_functional),
    "owl-manchester": ("omn", format_manchester),
    "obo": ("obo", format_obo),
    "obo-graphs": ("json", format_obo_graphs),
    "graphml": ("graphml", format_graphml),
    "node-link": ("json", format_node_link),
    "sif": ("sif", format_sif),
}


def write_file(path: Path, name: str, triple_count: int) -> None:
    path.write_text("\n".join(FORMATS[name][1](generate_terms(triple_count))), encoding="utf-8")


def get_peak_bytes() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def measure_reading(small_path: Path, path: Path) -> tuple[int, float, int]:
    """Return the fact count, CPU seconds and growth of peak memory, after a run that imports."""
    read_graph(small_path)
    baseline, start = get_peak_bytes(), time.process_time()
    graph = read_graph(path)
    return len(graph), time.process_time() - start, get_peak_bytes() - baseline


def run_in_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        return executor.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    options = parser.parse_args()
    print("format\ttriples\tfile_MiB\tcpu_s\tpeak_MiB")
    with tempfile.TemporaryDirectory() as directory:
        for name in options.formats:
            small_path, path = (Path(directory, f"{stem}.{FORMATS[name][0]}") for stem in "ab")
            write_file(small_path, name, 100)
            for triple_count in options.triples:
                run_in_process(write_file, path, name, triple_count)
                count, seconds, peak = run_in_process(measure_reading, small_path, path)
                size = path.stat().st_size / 2**20
                print(f"{name}\t{count}\t{size:.0f}\t{seconds:.1f}\t{peak / 2**20:.0f}", flush=True)
            path.unlink()


if __name__ == "__main__":
    main()
