"""The OBO flat file format, versions 1.0 to 1.4.

fastobo and obonet refuse whole releases of public ontologies for faults in tags that are not
read here, such as a space in a definition's cross-reference, or for an empty stanza.
"""

import io
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from ._base import GraphParts, Source
from ._documents import decode_text
from ._ontology import Ontology, Triple, build_parts

IS_A = "is_a"

_STANZA = re.compile(r"\[\s*(\w+)\s*\]\s*(?:!.*)?")
_TAG = re.compile(r"([\w-]+)\s*:\s*(.*)")
_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf"{_QUOTED}|(?:[^\s\\]++|\\.)++")
# Each matches from the start up to the unescaped character that ends a value.
_TOKENS = re.compile(rf'(?:{_QUOTED}|[^"\\!{{]++|\\.)*+')
_TEXT = re.compile(r"(?:[^\\!{]++|\\.|(?<=\S)[!{]|\{(?![\w:./#-]+\s*=))*+")
_MODIFIER = re.compile(rf"(?<![\w:-])([\w:-]+)\s*=\s*({_QUOTED}|[^\s,}}]*)")
_ESCAPES = {"n": "\n", "W": " ", "t": "\t"}
_CHARACTERISTICS = {
    "is_transitive": "transitive",
    "is_symmetric": "symmetric",
    "is_asymmetric": "asymmetric",
    "is_anti_symmetric": "antisymmetric",
    "is_reflexive": "reflexive",
    "is_functional": "functional",
    "is_inverse_functional": "inverse functional",
}


@dataclass
class _Stanza:
    kind: str
    line_number: int
    clauses: list[tuple[int, str, str]] = field(default_factory=list)  # line number, tag, value


class _ClauseError(ValueError):
    """A line cannot be read. The message is a predicate, as in "has no id"."""


def create_obo_ontology() -> Ontology:
    """Return an ontology that declares the built-in relation ``is_a``."""
    return Ontology(relations=[IS_A], characteristics=[(IS_A, "transitive"), (IS_A, "acyclic")])


def remove_obsolete_facts(ontology: Ontology) -> None:
    """Remove the facts whose head is obsolete. They only file it under a class of such terms."""
    obsolete = set(ontology.deprecated)
    for facts in (ontology.facts, ontology.definitions):
        if len(kept := [fact for fact in facts if fact[0] not in obsolete]) < len(facts):
            ontology.ignored.append("links from obsolete terms")
            facts[:] = kept


def read_obo(source: Source) -> GraphParts:
    """Read the terms, instances and relations of an OBO file."""
    reader = _OboReader()
    lines = io.StringIO(decode_text(source), newline=None)
    for stanza in reader.parse_stanzas(lines):
        reader.add_stanza(stanza)
    ontology = reader.ontology
    # A term may have several stanzas, so the default applies after the last.
    if reader.default_namespace:
        typed = {entity for entity, _ in ontology.types}
        ontology.types += [
            (key, reader.default_namespace) for key in ontology.terms if key not in typed
        ]
    ontology.ignored += reader.ignored
    remove_obsolete_facts(ontology)
    return build_parts(
        ontology, skipped_rows=reader.skipped_rows, row_count=reader.line_count, row_unit="line"
    )


class _OboReader:
    def __init__(self) -> None:
        self.ontology = create_obo_ontology()
        self.default_namespace = ""
        self.ignored: set[str] = set()
        self.skipped_rows: dict[int, str] = {}
        self.line_count = 0

    def parse_stanzas(self, lines: Iterator[str]) -> Iterator[_Stanza]:
        """Yield the header as a stanza of the kind "header", and then each stanza."""
        stanza, continued = _Stanza("header", 0), []
        for number, raw_line in enumerate(lines, 1):
            line = raw_line.strip()
            if line.endswith("\\") and (len(line) - len(line.rstrip("\\"))) % 2 and line[0] != "!":
                continued.append(raw_line.rstrip()[:-1])
                continue
            if continued:
                line, continued = "".join([*continued, raw_line]).strip(), []
            if not line or line[0] == "!":
                continue
            self.line_count += 1
            if clause := _TAG.fullmatch(line):
                stanza.clauses.append((number, clause[1].lower(), clause[2]))
            elif line[0] == "[":
                if not (start := _STANZA.fullmatch(line)):  # two terms would merge
                    raise ValueError(f"Line {number} is no stanza header: {line[:80]!r}.")
                yield stanza
                stanza = _Stanza(start[1].lower(), number)
            else:
                self.skipped_rows[number] = f"is not 'tag: value': {line[:80]!r}"
        if continued:
            raise ValueError("Its last line ends with a backslash, so it may be truncated.")
        yield stanza

    def add_stanza(self, stanza: _Stanza) -> None:
        ids = [(number, value) for number, tag, value in stanza.clauses if tag == "id"]
        if stanza.kind == "header":
            for _, tag, value in stanza.clauses:
                if tag == "default-namespace":
                    self.default_namespace = _parse_text(value)
                elif tag in ("import", "id") or tag.startswith("treat-xrefs"):
                    self.ignored.add(f"header {tag}")
            return
        if stanza.kind not in ("term", "typedef", "instance"):
            self.ignored.add(f"[{stanza.kind}]")
            return
        if len(ids) > 1:
            raise ValueError(f"Line {ids[1][0]} is a second id in a stanza. Add [Term] above it.")
        if not (key := sys.intern(_parse_text(ids[0][1])) if ids else ""):
            self.skipped_rows |= {row[0]: "is in a stanza with no id" for row in stanza.clauses}
            return
        is_relation = stanza.kind == "typedef"
        (self.ontology.relations if is_relation else self.ontology.terms).append(key)
        add_clause = self._add_relation_clause if is_relation else self._add_term_clause
        for number, tag, value in stanza.clauses:
            try:
                if not (
                    self._add_common_clause(key, tag, value)
                    or add_clause(stanza.kind, key, tag, value)
                ):
                    self.ignored.add(f"[{stanza.kind.title()}] {tag}")
            except _ClauseError as error:
                self.skipped_rows[number] = f"{error}: {f'{tag}: {value}'[:80]!r}"

    def _add_common_clause(self, key: str, tag: str, value: str) -> bool:
        """Add a clause that any stanza may have. Like the next two, return whether it is read."""
        match tag:
            case "name":
                self.ontology.texts.append((key, "name", "", 0, _parse_text(value)))
            case "def":
                quoted = re.match(_QUOTED, value)
                if not quoted and value.startswith('"'):
                    raise _ClauseError("has no closing quote")
                text = _unescape(quoted[0][1:-1]) if quoted else _parse_text(value)
                self.ontology.texts.append((key, "description", "", 0, text))
            case "is_obsolete":
                self.ontology.deprecated += [key] * _parse_boolean(value)
            case _:
                return tag == "id"
        return True

    def _add_relation_clause(self, kind: str, key: str, tag: str, value: str) -> bool:
        ontology = self.ontology
        if tag in _CHARACTERISTICS:
            ontology.characteristics += [(key, _CHARACTERISTICS[tag])] * _parse_boolean(value)
        elif tag == "is_cyclic":
            ontology.characteristics += [(key, "acyclic")] * (not _parse_boolean(value))
        elif tag == "inverse_of":
            ontology.inverses.append((key, _parse_tokens(value, 1)[0][0]))
        elif tag in ("domain", "range"):
            ontology.constraints.append((key, tag, _parse_tokens(value, 1)[0][0]))
        else:
            return False
        return True

    def _add_term_clause(self, kind: str, key: str, tag: str, value: str) -> bool:
        ontology = self.ontology
        match tag:
            case "namespace":
                ontology.types += [(key, name) for name in [_parse_text(value)] if name]
            case "is_a" | "instance_of":
                (parent,), modifiers = _parse_tokens(value, 1)
                self._add_fact(kind, (key, tag, parent), modifiers, ontology.facts)
            case "relationship":
                (relation, tail), modifiers = _parse_tokens(value, 2)
                self._add_fact(kind, (key, relation, tail), modifiers, ontology.facts)
            case "intersection_of":
                tokens, modifiers = _parse_tokens(value, 1, 2)
                relation, tail = [IS_A, *tokens][-2:]
                self._add_fact(kind, (key, relation, tail), modifiers, ontology.definitions)
            case "property_value":
                tokens, _ = _parse_tokens(value, 2, 3)
                if kind == "instance" and len(tokens) == 2 and '"' not in value:
                    ontology.facts.append((key, tokens[0], tokens[1]))
                else:
                    ontology.literals.append((key, tokens[0], tokens[1]))
            case _:
                return False
        return True

    def _add_fact(
        self, kind: str, fact: Triple, modifiers: dict[str, str], facts: list[Triple]
    ) -> None:
        head, relation, tail = fact
        bound = modifiers.get("cardinality", modifiers.get("mincardinality"))
        if "gci_relation" in modifiers:
            self.ignored.add("general class axioms")
        elif (
            bound == "0"
            or (bound is None and "maxcardinality" in modifiers)
            or (modifiers.get("all_only") == "true" and modifiers.get("all_some") != "true")
        ):
            self.ignored.add("relationships that are not existential")
        else:
            facts.append(fact)
            if relation == IS_A:
                self.ontology.superclasses.append((head, tail))
            elif relation == "instance_of":
                self.ontology.types.append((head, tail))
            elif kind == "term":
                self.ontology.class_relations.append(relation)


def _unescape(text: str) -> str:
    if "\\" not in text:
        return text
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


def _match_prefix(pattern: re.Pattern[str], value: str) -> str:
    match = pattern.match(value)
    return match[0] if match else ""


def _parse_text(value: str) -> str:
    """Return unquoted text without its modifiers and comment. Chemical names keep their braces."""
    return _unescape(_match_prefix(_TEXT, value).strip())


def _parse_tokens(value: str, *counts: int) -> tuple[list[str], dict[str, str]]:
    """Return the ids and quoted strings, whose number is one of ``counts``, and the modifiers."""
    text = _match_prefix(_TOKENS, value)
    rest = value[len(text) :]
    if rest.startswith('"'):
        raise _ClauseError("has no closing quote")
    tokens = [sys.intern(_unescape(_unquote(token))) for token in _TOKEN.findall(text)]
    if len(tokens) not in counts:
        raise _ClauseError(f"has {len(tokens)} values in place of {counts[-1]}")
    pairs = _MODIFIER.findall(rest) if rest.startswith("{") else []
    return tokens, {name.lower(): _unquote(text) for name, text in pairs}


def _unquote(token: str) -> str:
    return token[1:-1] if token.startswith('"') else token


def _parse_boolean(value: str) -> bool:
    if (text := _parse_tokens(value, 1)[0][0].lower()) not in ("true", "false"):
        raise _ClauseError("is neither true nor false")
    return text == "true"
