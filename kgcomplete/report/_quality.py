"""The model's quality in words and figures."""

import math

from ..estimators import GraphCompleter
from ..inference import Evaluation

_HEADER = ["relation", "held out", "MRR", "95% interval", "popularity", "name matching"]


def format_report(estimator: GraphCompleter) -> list[list[str]]:
    """Return ``validation_report_`` as a header and rows of text."""
    report, relations = estimator.validation_report_, estimator.graph_.relations
    rows = [
        [
            name,
            f"{row.n:,}",
            f"{row.mrr:.2f}",
            f"{row.mrr_low:.2f} to {row.mrr_high:.2f}",
            f"{row.popularity_mrr:.2f}",
            f"{row.name_matching_mrr:.2f}",
            "yes" if row.beats_baselines else "not clearly",
        ]
        for name, row in zip(
            relations.names[relations.find(report.index)], report.itertuples(), strict=True
        )
    ]
    return [[*_HEADER, "beats both"], *rows]


def summarise_relations(estimator: GraphCompleter) -> dict[str, str]:
    """Return a phrase on the held-out quality of each relation, by its id as text."""
    return {
        str(row.Index): f"Held-out MRR of this relation {row.mrr:.2f}"
        + ("" if row.beats_baselines else ", not clearly above the baselines")
        for row in estimator.validation_report_.itertuples()
    }


def format_figures(estimator: GraphCompleter, evaluation: Evaluation | None) -> list[list[str]]:
    """Return each figure's value, its label and what it means."""
    graph = estimator.graph_
    mrr = "The mean of 1 / rank of a hidden fact's right answer among all entities. 1 is best."
    if evaluation is not None:
        hits = "The share of test questions whose right answer came"
        quality = [
            [f"{evaluation.mrr:.2f}", f"MRR on {evaluation.n_triples:,} test facts", mrr],
            [f"{evaluation.hits_at(1):.0%}", "right at once", f"{hits} first."],
            [f"{evaluation.hits_at(10):.0%}", "in the top ten", f"{hits} among the first ten."],
        ]
    elif math.isnan(estimator.validation_score_):
        quality = [["Unknown", "quality: too few facts to hold out", "Probabilities are rough."]]
    else:
        quality = [[f"{estimator.validation_score_:.2f}", "held-out MRR (1 is best)", mrr]]
    report = estimator.validation_report_
    if len(report):
        others = graph.relations.names[
            graph.relations.find(report.index[~report["beats_baselines"]])
        ]
        meaning = "Where its held-out MRR is clearly above those of popularity and name matching."
        meaning += f" Not: {', '.join(others)}." if len(others) else ""
        quality.append(
            [
                f"{len(report) - len(others):,} of {len(report):,}",
                "relations beat the baselines",
                meaning,
            ]
        )
    sizes = {
        "known facts": len(graph.known_index),
        "entities": len(graph.entities),
        "relations": len(graph.relations),
    }
    return quality + [[f"{size:,}", label, ""] for label, size in sizes.items()]
