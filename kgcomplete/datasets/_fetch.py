"""Public benchmarks, downloaded once into the cache."""

import json
import tomllib
from pathlib import Path

lazy from sklearn.utils import Bunch

from .._files import download_file, get_cache_directory
from .._parameters import check_choice
from ..io import atomic_write, read_splits

HOST = "https://raw.githubusercontent.com"
BENCHMARKS = tomllib.loads((Path(__file__).parent / "data/benchmarks.toml").read_text("utf-8"))
_TRIPLE_FILES = ("train", "valid", "test", "valid_negatives", "test_negatives")


def fetch_benchmark(name: str, *, data_home: str | Path | None = None, mirror: str = HOST) -> Bunch:
    """Download a public benchmark, or take it from the cache.

    Each file is checked against its pinned SHA-256 on every call, and fetched again if damaged.
    The data keeps its owners' licences; see the page on files for the credits.

    Parameters
    ----------
    name : {"umls", "fb15k-237", "wn18rr", "codex-s"}
    data_home : path, optional
        Where to keep the files. By default ``benchmarks`` in the package's cache directory.
    mirror : str, optional
        A URL that serves the same paths as ``https://raw.githubusercontent.com``.

    Returns
    -------
    splits : Bunch
        As from ``read_splits``. CoDEx-S also has ``valid_labelled`` and ``test_labelled``.
    """
    name = name.lower() if isinstance(name, str) else name
    check_choice("name", name, BENCHMARKS)
    directory = Path(data_home or get_cache_directory() / "benchmarks").expanduser() / name
    files = {}
    for role, (source, sha256) in BENCHMARKS[name].items():
        url, path = f"{mirror.rstrip('/')}/{source}", directory / "downloads" / role
        files[role] = download_file(url, path, sha256).read_text(encoding="utf-8")
    tables = {role: _split_rows(files[role]) for role in _TRIPLE_FILES if role in files}
    used = {entity for rows in tables.values() for row in rows for entity in row[::2]}
    tables["entities"] = _build_entity_rows(files, sorted(used))
    tables["relations"] = _build_relation_rows(files["relations"])
    for role, rows in tables.items():
        with atomic_write(directory / f"{role}.tsv", "w") as file:
            file.writelines("\t".join(row) + "\n" for row in rows)
    return read_splits(directory)


def _split_rows(text: str, max_splits: int = -1) -> list[list[str]]:
    lines = (line.split("\t", max_splits) for line in text.split("\n") if line.strip())
    return [[_collapse_whitespace(cell) for cell in cells] for cells in lines]


def _collapse_whitespace(text: str) -> str:
    return " ".join(text.split())


def _index_by_id(text: str) -> dict[str, str]:
    return {row[0]: "".join(row[1:]) for row in _split_rows(text, 1)}


def _build_entity_rows(files: dict[str, str], ids: list[str]) -> list[list[str]]:
    names, descriptions = (
        _index_by_id(files.get("names", "")),
        _index_by_id(files.get("descriptions", "")),
    )
    for entity, text in _index_by_id(files.get("glosses", "")).items():
        names[entity], _, descriptions[entity] = text.partition(", ")
    for entity, text in _index_by_id(files.get("sentences", "")).items():
        sentence = text.partition(" -- ")[2].replace("\\n", " ").replace("\\", "")
        descriptions[entity] = _collapse_whitespace(sentence)
    return [[entity, names.get(entity, ""), descriptions.get(entity, "")] for entity in ids]


def _build_relation_rows(text: str) -> list[list[str]]:
    if not text.startswith("{"):
        return _split_rows(text, 1)
    entries = json.loads(text).items()
    return [
        [key, entry["label"], _collapse_whitespace(entry["description"])] for key, entry in entries
    ]
