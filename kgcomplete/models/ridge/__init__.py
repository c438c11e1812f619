"""A closed-form scorer: each entity as a ridge regression on its nearest others."""

from ._inputs import RidgeInputs, RidgeSettings
from ._regression import Coefficients, fit_coefficients, refit_coefficients
from ._scorer import RidgeScorer
from ._tuning import tune_settings
from ._vectors import fit_projection, project_feature, resize_tables
