"""Vectors for words: an encoder's input embeddings, or a file in GloVe's format."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
lazy from sklearn.decomposition import PCA

from ._hub import PretrainedModel

_UNKNOWN_WORD_SCALE = 0.1


def compute_encoder_vectors(
    words: list[str], encoder: PretrainedModel, n_dimensions: int, verbose: bool
) -> np.ndarray:
    """Sum each word's pieces on the principal axes of the encoder's whole vocabulary."""
    table = encoder.load_encoder(verbose=verbose).get_input_embeddings().weight.numpy()
    if n_dimensions > table.shape[1]:
        raise ValueError(
            f"n_dimensions={n_dimensions} is more than the {table.shape[1]} that the embeddings "
            f"of {encoder.name!r} have."
        )
    # This solver is deterministic, signs included, so a saved model finds the same axes anywhere.
    table = PCA(n_dimensions, svd_solver="covariance_eigh").fit_transform(table)

    tokenizer = encoder.load_tokenizer()
    unknown = tokenizer.unk_token_id
    found = {}
    tokens = tokenizer(words, add_special_tokens=False)["input_ids"]
    for word, pieces in zip(words, tokens, strict=True):
        vector = table[[piece for piece in pieces if piece != unknown]].sum(axis=0)
        if vector.any():
            found[word] = vector / np.sqrt(np.mean(vector**2))
    return _stack_vectors(words, found, n_dimensions)


def read_file_vectors(words: list[str], path: Path, n_dimensions: int | None) -> np.ndarray:
    """Look lower-case words up in a text file of a word and its numbers on each line."""
    try:
        with _open_vectors(path, n_dimensions) as file:
            width, lines = _read_header(file)
            if n_dimensions not in (None, width):
                raise ValueError(f"it has {width} dimensions, and n_dimensions={n_dimensions}")
            return _stack_vectors(words, _look_up_words(set(words), lines, width), width)
    except (ValueError, EOFError, zlib.error, zipfile.BadZipFile, gzip.BadGzipFile) as error:
        raise ValueError(f"Cannot read word vectors from {str(path)!r}: {error}.") from error


@contextmanager
def _open_vectors(path: Path, n_dimensions: int | None) -> Iterator[IO[bytes] | gzip.GzipFile]:
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        members = [
            member
            for member in sorted(archive.infolist(), key=lambda member: member.file_size)
            if not member.is_dir() and not Path(member.filename).name.startswith(".")
        ]
        names = [member.filename for member in members]
        size = f".{n_dimensions}d." if n_dimensions else "d."
        chosen = names if len(names) == 1 else [name for name in names if size in name]
        if not chosen:
            raise ValueError(f"none of its files {names} is named like *{size}txt")
        with archive.open(chosen[0]) as file:
            yield file


def _read_header(file: IO[bytes] | gzip.GzipFile) -> tuple[int, Iterator[tuple[int, str]]]:
    lines = enumerate(io.TextIOWrapper(file, encoding="utf-8-sig"), 1)
    filled = (line for line in lines if not line[1].isspace())
    first = list(islice(filled, 1))
    fields = first[0][1].split() if first else []
    if len(fields) < 2:
        raise ValueError("it does not start with a word and its numbers, separated by spaces")
    if len(fields) == 2 and all(map(str.isdigit, fields)):  # word2vec's and fastText's header
        return int(fields[1]), filled
    np.array(fields[1:], dtype=np.float32)  # raises for a file that holds something else
    return len(fields) - 1, chain(first, filled)


def _look_up_words(
    words: set[str], lines: Iterator[tuple[int, str]], width: int
) -> dict[str, np.ndarray]:
    exact: dict[str, np.ndarray] = {}
    capitalised: dict[str, np.ndarray] = {}
    for number, line in lines:
        if line.split(maxsplit=1)[0].lower() not in words:
            continue
        word, *numbers = line.rsplit(maxsplit=width)  # some files have spaces inside words
        vector = np.array(numbers, dtype=np.float32)
        if len(vector) != width or not np.isfinite(vector).all():
            raise ValueError(f"line {number} does not have {width} finite numbers")
        (exact if word in words else capitalised).setdefault(word.lower(), vector)
    return capitalised | exact


def _stack_vectors(words: list[str], found: dict[str, np.ndarray], width: int) -> np.ndarray:
    vectors = np.empty((len(words), width), dtype=np.float32)
    for row, word in enumerate(words):
        if word in found:
            vectors[row] = found[word]
        else:
            seed = zlib.crc32(word.encode())
            vectors[row] = np.random.default_rng(seed).normal(0, _UNKNOWN_WORD_SCALE, width)
    return vectors
