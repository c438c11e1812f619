"""Building, scoring and fine-tuning Conv-TransE."""

from ._assembly import build_module
from ._encoders import build_feature_sources, encode_as_trained
from ._fine_tuning import fine_tune_on_delta, fine_tune_on_held_out
from ._imputation import impute_embeddings
from ._resizing import resize_module
from ._scorer import ConvTransEScorer
from ._settings import CONSTRAINTS, resolve_settings
