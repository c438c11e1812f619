"""Public graphs: one that ships with the package, and benchmarks to download."""

from ._fetch import fetch_benchmark
from ._umls import load_umls
