"""A fit's held-out quality for each relation, on stderr."""

import sys
from itertools import compress

from tabulate import tabulate

from ..graph import escape_controls
from ..graph._columns import listed
from ._messages import print_message
lazy from ..estimators import GraphCompleter
lazy from ..report import format_report

_MAX_ROWS = 20


def print_report(estimator: GraphCompleter) -> None:
    """Print the largest relations, and name those on which no gain over the baselines is shown."""
    header, *rows = ([*map(escape_controls, cells)] for cells in format_report(estimator))
    if not rows:
        return
    print(tabulate(rows[:_MAX_ROWS], header, "plain", disable_numparse=True), file=sys.stderr)
    if len(rows) > _MAX_ROWS:
        print_message(f"... and {len(rows) - _MAX_ROWS:,} smaller relations.")
    is_better = estimator.validation_report_["beats_baselines"]
    if names := [row[0] for row in compress(rows, ~is_better)]:
        print_message(
            f"The model does not clearly beat popularity and name matching on {len(names):,} of "
            f"{len(rows):,} relations: {listed(names)}."
        )
