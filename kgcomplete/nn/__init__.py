"""Torch modules: tensors in, tensors out."""

from ._batches import Batch, Batches
from ._decoder import ConvDecoder
from ._features import FeatureProjection
from ._layer_encoders import (
    LayerAttention,
    LayerConvolution,
    LayerProjection,
    RowEncoder,
    Standardise,
)
from ._losses import Targets, binary_loss, softmax_loss
from ._model import ARCHITECTURES, ConvTransEModule, Output
from ._objective import Objective
from ._optimizer import OPTIMIZERS
from ._path_network import PathNetwork, train_path_network
from ._pooling import k_max_pool, mean_pool
from ._ragged import expand
from ._reranking import EvidenceNet, Examples, sample_by_priority, train_classifier, train_ranker
from ._state import to_arrays, to_tensors
from ._text_head import TextHead, train_text_head
from ._wgcn import WGCN
from ._word_encoders import ParseGraphPooler, RoleSequenceEncoder
