"""One function per format step, from an object's saved state to that of the next format."""

import json
import math
from collections.abc import Callable, Collection
from importlib.resources import files
from typing import Any

import numpy as np

type State = dict[str, Any]

_ENCODING_STEPS = {"BertCLSStacker", "SentenceEmbedder", "SemanticParser"}


def _migrate_1_to_2(classes: Collection[str], state: State) -> None:
    if "ConvTransE" in classes and "model" in state:
        graph = state["model"]["knowledge"]
        graph["n_fitted"] = len(graph["entities"]["ids"])
    if not _ENCODING_STEPS.isdisjoint(classes):
        state["n_jobs"] = None


def _migrate_2_to_3(classes: Collection[str], state: State) -> None:
    if not _ENCODING_STEPS.isdisjoint(classes) or "ParseGraphEncoder" in classes:
        state["revision"] = None  # none was recorded
    if "GraphCompleter" not in classes:
        return
    state |= {"requests": {}, "is_frozen": False}
    if "model" not in state:
        return
    numbers, model = state.pop("numbers"), state["model"]
    state |= {"threshold": numbers["threshold_"], "validation_score": numbers["validation_score_"]}
    state |= {"cold_start_score": math.nan, "report": []}
    state["calibration"] = _rename_keys(state["calibration"], held_out="n_held_out")
    zeros = np.zeros_like(state["calibration"]["offsets"])
    # Probabilities were clipped, with one missing ratio for all relations.
    state["calibration"] |= {"ceilings": zeros + np.inf, "missing_shifts": zeros, "sharpness": 1e6}
    state["calibration"]["n_missing"] = numbers["n_missing_"]
    # Format 2 had constants where today's fit learns from hidden entities.
    if "ConvTransE" in classes or not model["learned"]:
        state["calibration"] |= {
            "cold_start_slope": 0.6,
            "cold_start_intercept": 0.25,
            "cold_start_logit_offset": math.log(10),
        }
    if "ConvTransE" in classes:
        model["graph"] = _rename_keys(
            model.pop("knowledge"),
            facts="train_triples",
            held_out="validation_triples",
            false="negative_triples",
            n_fitted="n_warm_entities",
        )
        model["graph"]["metadata"] = {
            "types": {"entity": [], "type": []},
            "attributes": [],
            "declared_schema": {},
            "inferred_schema": {},
        }
        model["graph"]["n_reference_entities"] = model["metadata_encoding"] = None
        weights = _rename_keys(
            model["weights"],
            reliance="embedding_keep_probability",
            loop_offsets="self_loop_bias",
            rotations="complex_relation_embeddings",
        )
        if model["settings"]["architecture"] == "paper" or not model["outputs"]:
            unused = weights["embedding_keep_probability"]
            weights["embedding_keep_probability"] = np.ones_like(unused)
        model["weights"] = {
            name.replace("channels.", "projections.").replace("mix.", "projection."): values
            for name, values in weights.items()
        }
    else:
        networks = {
            role: _rename_keys(own, trust="residual_weight", first_weight="base_score_weight")
            | {"cold_start_residual_weight": 0.3 * own["trust"]}
            for role, own in _rename_keys(model.pop("learned"), judge="triple_classifier").items()
        }
        constants = files(__package__).joinpath("data/format-2-evidence.json").read_text("utf-8")
        evidence = {"constants": json.loads(constants), "extractors": {}}
        model["state"] = {name: model.pop(name) for name in ("kinds", "columns")}
        model["state"] |= {"networks": networks, "evidence": evidence}


def _migrate_3_to_4(classes: Collection[str], state: State) -> None:
    if "GraphCompleter" in classes and "model" in state:
        # Its false rows can still be taken back, and correct no score.
        state |= {"decisions": {}, "correction": None, "changes": None}
    if "ConvTransE" in classes and "model" in state:
        state["model"]["settings"]["optimizer"] = "adagrad"
    if "EvidenceReranker" in classes and "model" in state:
        state["model"]["stages"] = [state["model"].pop("estimator")]
        state["model"]["state"]["second_weight"] = 0.0


def _rename_keys(state: State, **new_names: str) -> State:
    return {new_names.get(name, name): value for name, value in state.items()}


_MIGRATIONS: list[Callable[[Collection[str], State], None]] = [
    _migrate_1_to_2,
    _migrate_2_to_3,
    _migrate_3_to_4,
]
FORMAT_VERSION = len(_MIGRATIONS) + 1


def migrate_state(classes: Collection[str], state: State, version: int) -> State:
    """Bring the state of an object, whose class and bases are ``classes``, to today's format."""
    for migrate in _MIGRATIONS[version - 1 :]:
        migrate(classes, state)
    return state
