"""What users do with a fitted model."""

from ..estimators import get_final_estimator, get_first_stage
from ._complete import complete
from ._embeddings import entity_embeddings, get_conv_transe, relation_embeddings
from ._evaluate import Evaluation, evaluate
from ._explain import explain, generate_explanations, summarise_reasons
from ._explanation import Explanation
from ._missing import predict_missing
from ._update import update
from .errors import find_errors
