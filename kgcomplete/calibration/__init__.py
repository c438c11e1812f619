"""What held-out facts say of a scorer: its probabilities and its ranks."""

from ._curve import MAX_PROBABILITY, Calibration
from ._fitting import fit_calibration
from ._report import REPORT_COLUMNS, score_held_out
from ._report_html import ValidationReport

__all__ = [
    "MAX_PROBABILITY",
    "REPORT_COLUMNS",
    "Calibration",
    "ValidationReport",
    "fit_calibration",
    "score_held_out",
]
