"""The validation split, the training loop, checkpoints and distribution."""

from ._context import FitContext, FitOptions, start_fit
from ._hold_out import confirm_schema, hold_out_facts, shares_model
from ._inputs import LabelledGraph, index_inputs, index_untrained
from ._net import GraphNet
from ._validation import ValidationSplit
