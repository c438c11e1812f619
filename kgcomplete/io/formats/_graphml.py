"""GraphML. It is parsed as a stream: networkx holds the whole tree, and refuses mixed graphs."""

import sys
from typing import Any
from xml.parsers import expat

from ._base import GraphParts, Source
from ._property_graph import KEY, PropertyGraph, convert_property_graph
from ._xml import find_root_name, parse_xml, transcode_xml


def is_graphml(source: Source) -> bool:
    """Return whether the file has GraphML's suffix or its root element."""
    return source.suffix == ".graphml" or find_root_name(transcode_xml(source.data)) == "graphml"


def read_graphml(source: Source) -> GraphParts:
    """Read the nodes and edges of all graphs in the file, nested ones included."""
    handler = _GraphmlHandler()
    parse_xml(handler.parser, transcode_xml(source.data))
    graph = handler.graph
    # networkx writes a multigraph's keys as edge ids, which are otherwise unique.
    ids = [key for key in handler.edge_ids if key and not key.isdigit()]
    if len(set(ids)) < len(ids) == len(graph.edges):
        for edge, key in zip(graph.edges, ids, strict=True):
            edge[KEY] = key
    parts = convert_property_graph(graph, source)
    parts.skipped_rows |= dict.fromkeys(handler.hyperedge_numbers, "is a hyperedge")
    return parts


class _GraphmlHandler:
    def __init__(self) -> None:
        self.graph = PropertyGraph()
        self.hyperedge_numbers: list[int] = []
        self.edge_ids: list[str | None] = []
        self.keys: dict[str, dict[str, str]] = {}
        self.defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
        # The open elements outside data, each with its XML attributes and its properties.
        self.stack: list[tuple[str, dict[str, str], dict[str, Any]]] = []
        self.is_directed: list[bool] = []  # the default of each open graph
        self.markup: list[str] = []  # the open elements inside data
        self.has_markup = False
        self.chunks: list[str] = []
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self.start_element
        self.parser.EndElementHandler = self.end_element
        self.parser.CharacterDataHandler = self.add_text

    def is_in_value(self) -> bool:
        return bool(self.stack) and self.stack[-1][0] in ("data", "default")

    def start_element(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if self.is_in_value():
            self.markup.append(name)
            self.has_markup = True
            return
        if not self.stack and name != "graphml":
            raise ValueError(f"Its root element is <{name}>, not <graphml>.")
        if name == "graph":
            self.is_directed.append(attributes.get("edgedefault", "").lower() != "undirected")
            if any(element[0] == "node" for element in self.stack[-1:]):
                self.graph.ignored.add("the nesting of graphs")
        elif name == "key":
            self.keys[attributes.get("id", "")] = attributes
        elif name in ("data", "default"):
            self.chunks, self.has_markup = [], False
        elif name in ("port", "locator"):
            self.graph.ignored.add(f"<{name}>")
        elif name in ("node", "edge", "hyperedge") and not self.is_directed:
            raise ValueError(f"Line {self.parser.CurrentLineNumber}: <{name}> is outside <graph>.")
        self.stack.append((name, attributes, {}))

    def add_text(self, text: str) -> None:
        # In yEd's drawing data, only a label is text.
        if self.is_in_value() and (not self.markup or self.markup[-1].endswith("Label")):
            self.chunks.append(text)

    def end_element(self, _: str) -> None:
        if self.markup:
            if self.markup.pop().endswith("Label"):
                self.chunks.append(" ")
            return
        name, attributes, properties = self.stack.pop()
        match name:
            case "data":
                self.add_data(attributes.get("key", ""))
            case "default":
                key = self.stack[-1][1]
                for owner, defaults in self.defaults.items():
                    if key.get("for", "all") in (owner, "all"):
                        defaults |= self.convert_value(key)
            case "node":
                self.add_node(attributes, self.defaults["node"] | properties)
            case "edge":
                self.add_edge(attributes, self.defaults["edge"] | properties)
            case "hyperedge":
                self.add_edge({}, {})
                self.hyperedge_numbers.append(len(self.graph.edges))
            case "graph":
                self.is_directed.pop()

    def convert_value(self, key: dict[str, str]) -> dict[str, Any]:
        """Return the property that the collected text gives ``key``, or none for no text."""
        text = "".join(self.chunks)
        name = key.get("attr.name") or ("label" if "yfiles.type" in key else key.get("id", ""))
        if self.has_markup and "yfiles.type" not in key:
            self.graph.ignored.add(name)
            return {}
        if not (text := text.strip()):
            return {}
        if key.get("attr.type") == "boolean":
            return {name: text.lower() in ("true", "1")}
        return {name: sys.intern(text)}

    def add_data(self, key_id: str) -> None:
        owner, _, properties = self.stack[-1]
        # APOC omits the declarations unless it is asked for types.
        value = self.convert_value(self.keys.get(key_id) or {"id": key_id})
        if owner in self.defaults:
            properties |= value
        else:
            self.graph.ignored.update(f"{name} of <{owner}>" for name in value)

    def add_node(self, attributes: dict[str, str], properties: dict[str, Any]) -> None:
        if not attributes.get("id"):
            raise ValueError(f"Line {self.parser.CurrentLineNumber}: <node> has no id.")
        labels = attributes.get("labels") or properties.get("labels")
        if isinstance(labels, str) and labels.startswith(":"):  # Neo4j's :Person:Actor
            properties.pop("labels", None)
            properties[":LABEL"] = labels[1:].split(":")
        self.graph.add_node(attributes["id"], properties)

    def add_edge(self, attributes: dict[str, str], properties: dict[str, Any]) -> None:
        for key in self.graph.end_keys:
            if key in properties:
                properties[f"{key} (data)"] = properties[key]
            properties[key] = sys.intern(attributes.get(key, ""))
        if label := attributes.get("label"):  # Neo4j's type, beside which "type" is a property
            if properties.get("label") == label:
                del properties["label"]
            properties[":TYPE"] = sys.intern(label)
        flag = attributes.get("directed")
        is_directed = self.is_directed[-1] if flag is None else flag.lower() in ("true", "1")
        self.graph.add_edge(properties, is_directed)
        self.edge_ids.append(attributes.get("id"))
