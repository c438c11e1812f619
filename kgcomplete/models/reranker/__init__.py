"""Fitting and scoring the networks that weigh evidence."""

from ._blend import BlendedScorer, choose_second_weight
from ._fitting import fit_rankers, fit_triple_classifier
from ._scorer import RerankerScorer
