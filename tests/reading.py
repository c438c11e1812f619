"""Helpers for the tests of file readers."""

import ast
import re
import warnings
from pathlib import Path

import pytest

import kgcomplete as kg


def write_files(files):
    """Write text by file name into the current directory."""
    for name, content in files.items():
        Path(name).write_text(content, encoding="utf-8")


def read_silently(*arguments, **options):
    with warnings.catch_warnings(action="error"):
        return kg.read_graph(*arguments, **options)


def read_with_advice(path, cause, choice=0, **options):
    """Expect a refusal that matches ``cause``, and read the file with an option that it names."""
    with pytest.raises(ValueError, match=cause) as error:
        kg.read_graph(path, **options)
    name, literal = re.findall(r"(\w+)=(\[.*?\]|\{.*?\}|\d+)", str(error.value))[choice]
    return kg.read_graph(path, **options | {name: ast.literal_eval(literal)})


def get_facts(graph):
    return sorted(tuple(row[:3]) for row in graph[graph.truth()])


def get_types(graph):
    return graph.types.groupby("entity")["type"].agg(list).to_dict()


def get_attribute(graph, name):
    return graph.attributes[name].dropna().to_dict()
