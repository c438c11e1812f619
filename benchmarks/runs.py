"""What the benchmarks share: their data, their measures, and results that survive a restart."""

import argparse
import json
import multiprocessing
import os
import re
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from sklearn.pipeline import Pipeline
from sklearn.utils import Bunch

import kgcomplete as kg
from kgcomplete.io import atomic_write

RUNS = Path(os.environ.get("KGCOMPLETE_RUNS") or Path(__file__).with_name("runs"))
SEEDS = {"umls": 3, "codex-s": 3, "nell23k": 1, "wn18rr": 1, "fb15k-237": 1}
# fetch_benchmark does not offer NELL23K, whose terms are not confirmed.
GRAPHS = [name for name in SEEDS if name != "nell23k" or "KGCOMPLETE_DATA" in os.environ]

Result = dict[str, Any]


def chosen(description: str | None, choices: list[str]) -> list[str]:
    """Return the choices that the command line names, or all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", metavar="|".join(choices))
    names = parser.parse_args().names
    if unknown := set(names) - set(choices):
        parser.error(f"unknown: {', '.join(unknown)}")
    return names or choices


def load(name: str) -> Bunch:
    """Read a graph from the folder ``KGCOMPLETE_DATA``, or else download it."""
    folder = os.environ.get("KGCOMPLETE_DATA")
    return kg.read_splits(Path(folder) / name) if folder else kg.fetch_benchmark(name)


def path_of(key: Iterable[Any], suffix: str) -> Path:
    RUNS.mkdir(parents=True, exist_ok=True)
    return RUNS / ("_".join(map(str, key)) + suffix)


def once(compute: Callable[..., Any], *key: Any) -> Any:
    """Return ``compute(*key)``, from disk if an earlier run has finished it."""
    path = path_of([compute.__name__, *key], ".json")
    if not path.exists():
        result = compute(*key)
        with atomic_write(path, "w") as file:
            json.dump(result, file, indent=1)
    return json.loads(path.read_text())


def clock() -> float:
    """Return seconds: of the CPU with one thread, which load disturbs least, else of the wall."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    elif torch.get_num_threads() == 1:
        return time.process_time()
    return time.perf_counter()


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    """Return the result and its seconds."""
    start, result = clock(), call()
    return result, clock() - start


def cost(call: Callable[[], Any]) -> tuple[Any, Result]:
    """Return the result, its seconds and the process's peak memory meanwhile. Linux only."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    result, seconds = timed(call)
    peak = re.findall(r"VmHWM:\s+(\d+) kB", Path("/proc/self/status").read_text())[0]
    return result, {"seconds": seconds, "peak_gb": int(peak) * 1024 / 1e9}


def in_new_process(call: Callable[..., Any], *arguments: Any) -> Any:
    """Return what a call gives in a process that holds nothing from earlier work."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(call, *arguments).result()


def fit(model: Pipeline, train: kg.KnowledgeGraph, valid: kg.KnowledgeGraph | None) -> Result:
    """Fit with the text already cached, and return what that cost."""
    model[:-1].fit_transform(train)
    _, spent = cost(lambda: model.fit(train, model__X_val=valid))
    return {
        "validation_score": model[-1].validation_score_,
        "fit_seconds": spent["seconds"],
        "peak_gb": spent["peak_gb"],
    }


def measures(model: Any, data: Bunch) -> Result:
    """Return the filtered test metrics. A rare entity has fewer than ten training facts."""
    result = kg.evaluate(model, data.test, known=data.valid)
    ranks = result.ranks
    rare = ranks[["degree", "anchor_degree"]].min(axis=1) < 10
    return {
        "mrr": result.mrr,
        **{f"hits@{k}": result.hits_at(k) for k in (1, 3, 10)},
        "mr": result.mr,
        "rare_mrr": float((1 / ranks["rank"][rare]).mean()),
        "rare_share": float(rare.mean()),
        "shortlist_recall": result.shortlist_recall,
    }


def summary(results: Iterable[Result]) -> dict[str, str]:
    """Return each measure's mean over seeds, with its standard deviation if there are several."""
    table = pd.DataFrame(results).astype(float)
    spread = {name: f" ± {table[name].std():.4f}" * (len(table) > 1) for name in table}
    return {name: f"{table[name].mean():.4f}{spread[name]}" for name in table}


def show(title: str, rows: dict[Any, Any]) -> None:
    print(
        f"\n{title}\n{pd.DataFrame.from_dict(rows, orient='index').fillna('').to_string()}",
        flush=True,
    )
