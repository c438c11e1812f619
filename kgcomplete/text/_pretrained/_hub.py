"""Pretrained models from the Hugging Face hub or a directory, at one revision.

Callers load a model when they have texts to encode and then drop it, so no estimator ever holds,
or pickles, pretrained weights.
"""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

import torch
lazy import huggingface_hub as hub
lazy from huggingface_hub.errors import RevisionResolutionError
lazy from huggingface_hub.utils import are_progress_bars_disabled, disable_progress_bars
lazy from transformers import AutoModel, AutoTokenizer
lazy from transformers.utils import logging as transformers_logging

from ..._errors import Advice, Message
from ..._parameters import check_parameter

type ModelName = str | os.PathLike[str]

# Repositories also hold the same weights for other frameworks, which are not downloaded.
_CONFIG_PATTERNS = ["*.json", "*.txt", "*.model", "*.spm", "*.codes", "*.jinja"]
_WEIGHT_PATTERNS = ("*model*.safetensors", "*pytorch_model*.bin")
_DIRECTORY_ADVICE = Advice(
    python="give the directory of a saved model",
    command="give --encoder the directory of a saved model",
)


class ModelLoadError(Message, OSError):
    """A pretrained model cannot be downloaded or read."""


class PretrainedModel:
    """A name on the hub with its commit, or a directory with the checksum of its files.

    With ``revision=None``, a hub model's commit is that of the downloaded copy, if there is one.
    """

    def __init__(self, name: ModelName, revision: str | None = None) -> None:
        self.name = os.fspath(name)
        path = Path(name).expanduser()
        self.directory = path.resolve() if path.is_dir() else None
        if self.directory:
            self.revision = compute_checksum(self.directory, revision)
        elif name != self.name or path.is_absolute() or self.name[0] in ".~" or path.parts[2:]:
            raise FileNotFoundError(f"Cannot load the model {self.name!r}: no such directory.")
        else:
            self.revision = self._resolve_commit(revision)

    def load_tokenizer(self) -> Any:
        """Return the tokenizer. The weights are not downloaded."""
        directory = self.download(weight_patterns=())
        with self.explain_errors(), silence_libraries():
            tokenizer = AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
            # Without its files, transformers makes a tokenizer to which every word is unknown.
            if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
                raise OSError("it has no tokenizer files")
        return tokenizer

    def load_encoder(self, dtype: torch.dtype = torch.float32, verbose: bool = False) -> Any:
        """Return the network without its head, frozen, on the CPU."""
        directory = self.download(verbose)
        with self.explain_errors(), silence_libraries():
            network, report = AutoModel.from_pretrained(
                directory, dtype=dtype, output_loading_info=True, trust_remote_code=False
            )
            # transformers initialises missing weights at random.
            optional = ("pooler", "decoder")
            if missing := [key for key in report["missing_keys"] if not key.startswith(optional)]:
                raise OSError(f"its files lack {len(missing)} weights, such as {min(missing)}")
        encoder = network.get_encoder() if network.config.is_encoder_decoder else network
        return encoder.eval().requires_grad_(False)

    def download(
        self, verbose: bool = False, weight_patterns: tuple[str, ...] = _WEIGHT_PATTERNS
    ) -> Path:
        """Return a directory with the configuration, and the first weight pattern that matches."""
        if self.directory:
            return self.directory
        # The last pattern is for the small dense layers of older sentence-transformers models.
        directory = self._download_files([*_CONFIG_PATTERNS, "*Dense/pytorch_model.bin"], False)
        for pattern in weight_patterns:
            self._download_files([pattern], verbose and not any(directory.glob(pattern)))
            if any(directory.glob(pattern)):
                break
        return directory

    def has_file(self, filename: str) -> bool:
        """Return whether the model has the file, and raise if a partial download cannot tell."""
        exists = (self.download(weight_patterns=()) / filename).exists()
        if not exists and not self.directory:
            with self.explain_errors():
                if hub.try_to_load_from_cache(self.name, filename, revision=self.revision) is None:
                    hub.get_cached_repo_tree(self.name, revision=self.revision)
        return exists

    @contextmanager
    def explain_errors(self) -> Iterator[None]:
        """Raise any failure as a ``ModelLoadError`` that names the model."""
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # HTTP clients, tokenizers and safetensors share no base class
            message = t"Cannot load the model {self.name!r}: {error}"
            if type(error).__module__.startswith(("huggingface_hub", "httpx")):
                message += (
                    t" Check the name, the network and HF_HUB_OFFLINE; set HF_TOKEN for a private "
                    t"model or HF_ENDPOINT for a mirror; or {_DIRECTORY_ADVICE}."
                )
            raise ModelLoadError(message) from error

    def _resolve_commit(self, revision: str | None) -> str:
        with self.explain_errors():
            if revision is None:
                with suppress(RevisionResolutionError):
                    return hub.resolve_revision(self.name, local_files_only=True).resolved
            return hub.resolve_revision(self.name, revision=revision).resolved

    def _download_files(self, patterns: list[str], verbose: bool) -> Path:
        keep_bars = verbose or are_progress_bars_disabled()
        progress = nullcontext() if keep_bars else disable_progress_bars()
        with progress, self.explain_errors(), silence_libraries():
            path = hub.snapshot_download(self.name, revision=self.revision, allow_patterns=patterns)
        return Path(path)


def check_model_name(name: str, value: Any, revision: Any) -> None:
    """Raise unless ``value`` could name a model, and ``revision`` a version of it."""
    is_name = isinstance(value, str | os.PathLike) and bool(os.fspath(value))
    check_parameter(name, value, is_name, "a name on the model hub or a directory")
    is_revision = revision is None or (isinstance(revision, str) and bool(revision))
    check_parameter("revision", revision, is_revision, "a branch, a tag, a commit or None")


def compute_checksum(path: Path, expected: str | None = None) -> str:
    """Return the checksum of a file or of a directory's model files. Raise if it has changed."""
    patterns = [*_CONFIG_PATTERNS, *_WEIGHT_PATTERNS, "model.pt"]
    files = {file for pattern in patterns for file in path.rglob(pattern) if file.is_file()}
    digest = hashlib.sha256()
    for file in sorted(files or [path] * path.is_file(), key=Path.as_posix):
        name, status = file.relative_to(path), file.stat()
        if not any(part.startswith(".") for part in name.parts):
            digest.update(os.fsencode(name.as_posix()))
            digest.update(_hash_file(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    checksum = f"sha256:{digest.hexdigest()}"
    if expected and expected.startswith("sha256:") and checksum != expected:
        raise OSError(
            f"{path} has changed since the fit, so new text would not be encoded like the training "
            f"text. Restore the files whose checksum is {expected}, or fit again."
        )
    return checksum


@cache
def _hash_file(path: Path, *cache_key: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@contextmanager
def silence_libraries() -> Iterator[None]:
    """Suppress the libraries' logs and loading bars, and restore torch's random state."""
    with ExitStack() as restore:
        restore.enter_context(torch.random.fork_rng(devices=[]))
        previous_hook = transformers_logging.set_tqdm_hook(
            lambda make, args, options: make(*args, **{**options, "disable": True})
        )
        restore.callback(transformers_logging.set_tqdm_hook, previous_hook)
        for name in ("transformers", "sentence_transformers", "huggingface_hub"):
            logger = logging.getLogger(name)
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield
