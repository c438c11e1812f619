"""A curator's decisions: their log, and the correction that is fitted to them."""

from ._changes import Changes, count_changes
from ._correction import CorrectedScorer, Correction, convert_to_logits
from ._fitting import find_reviewed, fit_correction
from ._log import DecisionLog, Source, Status, find_rows, find_statuses, revert_decisions
