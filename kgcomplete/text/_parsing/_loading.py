"""Find, download and load a HanLP multi-task model, quietly and with quick errors.

``hanlp.load`` is not used: it accepts a checkpoint that lacks weights, and after a failure it asks
the network for advice, with no time limit, and may hide the cause.
"""

import difflib
import json
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
lazy from unittest.mock import patch

import torch
lazy import hanlp
lazy from hanlp.layers.transformers.resource import tokenizer_mirrors
lazy from hanlp.pretrained import mtl
lazy from hanlp.utils import io_util
lazy from hanlp_common.reflection import object_from_classpath

from ..._files import download_file
from .._pretrained._hub import ModelName, PretrainedModel, compute_checksum, silence_libraries

BUILTIN = "builtin"
BUILTIN_DIRECTORY = Path(__file__).parents[1] / "data" / "parser"
_SET_ON_IMPORT = ("TF_USE_LEGACY_KERAS", "TOKENIZERS_PARALLELISM")


def resolve_revisions(
    model: ModelName, revision: str | None, encoder_revision: str | None
) -> tuple[str, str | None]:
    """Return a directory's checksum or a download's name, and a frozen encoder's revision."""
    if (directory := _get_local_directory(model)) is None:
        return os.fspath(model), None  # HanLP's names and URLs include the version
    with _explain_errors(model):
        encoder = _read_config(directory)["encoder"]
    if encoder.get("trainable") is False:
        encoder_revision = PretrainedModel(encoder["transformer"], encoder_revision).revision
    # A saved model must also run with the built-in files of a later release.
    return compute_checksum(directory, None if model == BUILTIN else revision), encoder_revision


@contextmanager
def isolate_hanlp() -> Iterator[None]:
    """Keep HanLP from changing the environment and the random state, and from logging."""
    unset = [name for name in _SET_ON_IMPORT if name not in os.environ]
    try:
        # A dependency of HanLP has invalid escapes, which warn whenever it is compiled.
        with silence_libraries(), warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


def load_parser(model: ModelName, verbose: bool, encoder_revision: str | None = None) -> Any:
    """Return HanLP's ``MultiTaskLearning`` component, on the CPU and ready to predict."""
    directory = _get_local_directory(model)
    # HanLP also fetches tokenizers and character tables, with a client that has no timeout.
    fetch = partial(_fetch_resource, directory, verbose)
    with _explain_errors(model), isolate_hanlp(), patch.object(io_util, "download", fetch):
        directory = directory or _download_model(os.fspath(model))
        config = _read_config(directory)
        encoder = config["encoder"]
        # The checkpoint of such a model needs to hold only what differs from the hub's encoder.
        is_frozen = encoder.get("trainable") is False
        if is_frozen or encoder["transformer"] not in tokenizer_mirrors:
            pretrained = PretrainedModel(encoder["transformer"], encoder_revision)
            pretrained.load_tokenizer()
            if is_frozen:
                pretrained.load_encoder(verbose=verbose)
            encoder["transformer"] = str(pretrained.download(weight_patterns=()))
        parser = object_from_classpath(config["classpath"])
        parser.load_config(str(directory), encoder=encoder)
        parser.load_vocabs(str(directory))
        parser.model = parser.build_model(training=False).eval()
        _load_weights(parser.model, directory / "model.pt", is_frozen)
    return parser


@contextmanager
def _explain_errors(model: ModelName) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # zipfile, pickle and HanLP share no base class
        raise OSError(f"Cannot load the parser {os.fspath(model)!r}: {error}") from error


def _get_local_directory(model: ModelName) -> Path | None:
    path = BUILTIN_DIRECTORY if model == BUILTIN else Path(model).expanduser()
    return path if path.is_dir() else None


def _read_config(directory: Path) -> dict[str, Any]:
    config = json.loads((directory / "config.json").read_bytes())
    if "task_names" not in config:
        raise ValueError("it is not a HanLP multi-task model")
    if (directory / "encoder").is_dir():
        config["encoder"]["transformer"] = str(directory / "encoder")
    return config


def _download_model(name: str) -> Path:
    known = {key: url for key, url in vars(mtl).items() if "_TOK_" in key}
    url = known.get(name, name)
    if not url.startswith(("http://", "https://")):
        close = difflib.get_close_matches(url.upper(), known, cutoff=0.3)
        raise ValueError(
            f"it is not {BUILTIN!r}, a directory or a name in hanlp.pretrained.mtl."
            + (f" Close names: {', '.join(close)}." if close else "")
        )
    return Path(io_util.get_resource(url, io_util.hanlp_home(), verbose=False))


def _fetch_resource(
    directory: Path | None, verbose: bool, /, url: str, save_path: str, **_: Any
) -> str:
    """Replace ``io_util.download``. A file of the same name in ``directory`` takes precedence."""
    path, url = Path(save_path), url.partition("#")[0]
    if directory and (directory / path.name).is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(directory / path.name, save_path)
    headers = {"User-Agent": f"HanLP/{hanlp.__version__} (kgcomplete)"}
    download_file(url, path, verbose=verbose, headers=headers)
    return save_path


def _load_weights(network: Any, path: Path, encoder_is_loaded: bool) -> None:
    weights = torch.load(path, map_location="cpu", weights_only=True)
    missing = [
        name
        for name, _ in network.named_parameters()
        if name not in weights
        and ".pooler." not in name
        and not (encoder_is_loaded and name.startswith("encoder."))
    ]
    if missing:
        raise ValueError(f"{path.name} lacks {len(missing)} weights, such as {missing[0]}")
    network.load_state_dict(weights, strict=False)
