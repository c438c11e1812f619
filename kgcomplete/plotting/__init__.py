"""Plots in scikit-learn's ``Display`` style. They need matplotlib, the extra ``plot``."""

from ._chains import build_evidence_chains
from ._explanation import ExplanationDisplay
from ._learning_curve import LearningCurveDisplay
from ._parse_graph import ParseGraphDisplay
from ._quality import DegreeQualityDisplay, RelationQualityDisplay
