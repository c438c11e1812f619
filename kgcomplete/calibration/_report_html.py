"""The validation report in a notebook."""

import pandas as pd

from ..graph import render_html, render_table
from ._report import REPORT_COLUMNS

_HEADER = ["Relation", "Held out", "MRR", "Popularity", "Name matching", "Beats both"]
_MAX_ROWS = 50


class ValidationReport(pd.DataFrame):
    """A ``validation_report_``, which a notebook shows with each interval beside its MRR.

    Any frame that is derived from it is a plain ``DataFrame``.
    """

    def _repr_html_(self) -> str | None:
        if list(self.columns) != REPORT_COLUMNS[1:]:  # changed in place
            return super()._repr_html_()
        if self.empty:
            return render_html(t"<p>The graph has too few facts to hold any out.</p>")
        rows = []
        for relation, count, *values, beats_baselines in self.head(_MAX_ROWS).itertuples():
            intervals = ["{:.2f} ({:.2f} to {:.2f})".format(*values[i : i + 3]) for i in (0, 3, 6)]
            rows.append([relation, f"{count:,}", *intervals, "yes" if beats_baselines else "no"])
        caption = "Held-out MRR of the model and of two baselines, with 95% intervals"
        if len(self) > _MAX_ROWS:
            caption += f" (the first {_MAX_ROWS} of {len(self):,} relations)"
        return render_html(render_table(caption, _HEADER, rows))
