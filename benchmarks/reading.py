"""Measure read_graph's CPU time and peak memory for each table and record format.

python benchmarks/reading.py [--triples 100000 1000000] [--formats tsv kgx-jsonl]

Each file holds a random graph of 50 relations, with one entity for every ten triples. It is read in
a new process, whose peak is given above what its imports take. The row "pyarrow" is that library's
own read and dictionary encoding of the TSV file.
"""

import argparse
import json
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from kgcomplete import read_graph, write_triples

COLUMNS = ["head", "relation", "tail"]
WIKIDATA = "http://www.wikidata.org/entity/"

type Writer = Callable[[pd.DataFrame, Path], object]


def generate_triples(triple_count: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    counts = {"head": triple_count // 10, "relation": 50, "tail": triple_count // 10}
    numbers = {name: random.integers(count, size=triple_count) for name, count in counts.items()}
    frame = pd.DataFrame(numbers).astype("str")
    return frame.radd(pd.Series(["Q", "P", "Q"], COLUMNS))


def make_writer(header: list[str] | bool, separator: str = ",", **columns: object) -> Writer:
    """Return a writer of delimited text, with more columns after the triple's."""
    return lambda frame, path: frame.assign(**columns).to_csv(
        path, sep=separator, header=header, index=False
    )


def list_entities(frame: pd.DataFrame) -> pd.Series:
    return pd.Series(pd.concat([frame["head"], frame["tail"]]).unique())


def write_networkx(frame: pd.DataFrame, path: Path) -> None:
    rows = frame.itertuples(index=False)
    path.write_text("".join(f"{head} {tail} { {'relation': name} }\n" for head, name, tail in rows))


def write_kgx_lines(frame: pd.DataFrame, path: Path) -> None:
    edges = frame.set_axis(["subject", "predicate", "object"], axis=1).assign(negated=False)
    edges.to_json(path, orient="records", lines=True)


def write_kgtk(frame: pd.DataFrame, path: Path) -> None:
    ids = list_entities(frame)
    labels = pd.DataFrame({"head": ids, "relation": "label", "tail": "'item " + ids + "'@en"})
    make_writer(["node1", "label", "node2"], "\t")(pd.concat([frame, labels]), path)


def write_apoc_csv(frame: pd.DataFrame, path: Path) -> None:
    ids = list_entities(frame)
    nodes = pd.DataFrame({"_id": ids, "_labels": ":Item", "name": "item " + ids})
    edges = frame.set_axis(["_start", "_type", "_end"], axis=1)
    pd.concat([nodes, edges]).to_csv(path, index=False, quoting=1)


def write_apoc_json(frame: pd.DataFrame, path: Path) -> None:
    with path.open("w") as file:
        for key in list_entities(frame):
            node = {"type": "node", "id": key, "labels": ["Item"], "properties": {"name": key}}
            print(json.dumps(node), file=file)
        for head, relation, tail in frame.itertuples(index=False):
            ends = {"start": {"id": head}, "end": {"id": tail}}
            print(json.dumps({"type": "relationship", "label": relation} | ends), file=file)


def write_openke(frame: pd.DataFrame, path: Path) -> None:
    numbers = frame[["head", "tail", "relation"]].apply(lambda column: column.str[1:])
    path.write_text(f"{len(frame)}\n{numbers.to_csv(sep=' ', header=False, index=False)}")
    for name, ids in {
        "entity": list_entities(frame),
        "relation": frame["relation"].unique(),
    }.items():
        lines = "".join(f"{key}\t{key[1:]}\n" for key in ids)
        path.with_name(f"{name}2id.txt").write_text(f"{len(ids)}\n{lines}")


def write_graphrag(frame: pd.DataFrame, path: Path) -> None:
    edges = frame.set_axis(["source", "description", "target"], axis=1)
    edges.assign(human_readable_id=frame.index, weight=1.0).to_parquet(path)


def write_primekg(frame: pd.DataFrame, path: Path) -> None:
    nodes = {"x_type": "drug", "x_name": frame["head"], "y_type": "drug", "y_name": frame["tail"]}
    frame.set_axis(["x_index", "relation", "y_index"], axis=1).assign(**nodes).to_csv(
        path, index=False
    )


def write_query_results(frame: pd.DataFrame, path: Path) -> None:
    names = ["item", "property", "value"]
    labels = frame.set_axis([f"{name}Label" for name in names], axis=1)
    frame.radd(WIKIDATA).set_axis(names, axis=1).join(labels).to_csv(path, index=False)


FORMATS: dict[str, tuple[str, Writer]] = {
    "pyarrow": (".tsv", make_writer(False, "\t")),
    "tsv": (".tsv", make_writer(False, "\t")),
    "quoted-csv": (".csv", lambda frame, path: frame.to_csv(path, index=False, quoting=1)),
    "spaces": (".txt", make_writer(False, " ")),
    "networkx": (".edgelist", write_networkx),
    "parquet": (".parquet", write_triples),
    "xlsx": (".xlsx", write_triples),
    "jsonl": (".jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
    "json": (".json", lambda frame, path: frame.to_json(path, orient="records")),
    "kgx-tsv": (".tsv", make_writer(["subject", "predicate", "object", "negated"], "\t", n=False)),
    "kgx-jsonl": (".jsonl", write_kgx_lines),
    "kgtk": (".tsv", write_kgtk),
    "gephi": (".csv", make_writer(["Source", "Label", "Target", "Type"], type="Undirected")),
    "neo4j": (".csv", make_writer([":START_ID(Item)", ":TYPE", ":END_ID(Item)"])),
    "apoc-csv": (".csv", write_apoc_csv),
    "apoc-json": (".json", write_apoc_json),
    "openke": (".txt", write_openke),
    "recbole": (".kg", make_writer([f"{name}_id:token" for name in COLUMNS], "\t")),
    "graphrag": (".parquet", write_graphrag),
    "primekg": (".csv", write_primekg),
    "wikidata": (".csv", write_query_results),
}


def read_with_pyarrow(path: Path) -> list[pa.ChunkedArray]:
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(column_names=COLUMNS),
        pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(COLUMNS, pa.string())),
    )
    return [column.dictionary_encode() for column in table.columns]


def get_peak_megabytes() -> float:
    """Return this process's peak on Linux. Unlike ``ru_maxrss``, it excludes the parent's."""
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1000


def measure_read(name: str, path: Path, repeat_count: int) -> tuple[float, float]:
    """Return the least CPU seconds of the reads, and the peak megabytes of the first."""
    pa.set_cpu_count(1)
    read = read_with_pyarrow if name == "pyarrow" else read_graph
    baseline, results = get_peak_megabytes(), []
    for _ in range(repeat_count):
        start = time.process_time()
        read(path)
        results.append((time.process_time() - start, get_peak_megabytes() - baseline))
    return min(results)[0], results[0][1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, nargs="+", default=[10**5, 10**6])
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--repeats", type=int, default=2, help="the best time is reported")
    options = parser.parse_args()
    frames = [generate_triples(count) for count in options.triples]
    context = multiprocessing.get_context("spawn")
    print("format\ttriples\tfile_mb\tcpu_s\tpeak_mb")
    for name in options.formats:
        suffix, write = FORMATS[name]
        for frame in frames:
            with (
                tempfile.TemporaryDirectory() as directory,
                ProcessPoolExecutor(1, context) as pool,
            ):
                write(frame, path := Path(directory, f"triples{suffix}"))
                seconds, peak = pool.submit(measure_read, name, path, options.repeats).result()
                size = path.stat().st_size / 1e6
            print(f"{name}\t{len(frame)}\t{size:.0f}\t{seconds:.2f}\t{peak:.0f}", flush=True)


if __name__ == "__main__":
    main()
