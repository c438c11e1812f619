"""Assemble the parser from HanLP's own classes, and save it as a HanLP folder."""

from pathlib import Path

import torch
from hanlp.common.dataset import SortingSamplerBuilder
from hanlp.common.vocab import Vocab
from hanlp.components.mtl.multi_task_learning import MultiTaskLearning
from hanlp.components.mtl.tasks.dep import BiaffineDependencyParsing
from hanlp.components.mtl.tasks.lem import TransformerLemmatization
from hanlp.components.mtl.tasks.sdp import BiaffineSemanticDependencyParsing
from hanlp.components.mtl.tasks.srl.bio_srl import SpanBIOSemanticRoleLabeling
from hanlp.layers.embeddings.contextual_word_embedding import ContextualWordEmbedding
from targets import Labels

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
VOCABULARY_KEYS = {"lem": "tag", "dep": "rel", "sdp": "rel", "srl": "srl"}


def build_parser(labels: Labels, dropout: float) -> MultiTaskLearning:
    """Make an untrained parser, with gradients only for the tensors that will be shipped."""
    sampler = {"sampler_builder": SortingSamplerBuilder(batch_size=32)}
    biaffine = {"n_mlp_arc": 128, "n_mlp_rel": 48, "mlp_dropout": dropout, "punct": True}
    tasks = {
        "lem": TransformerLemmatization(**sampler),
        "dep": BiaffineDependencyParsing(tree=True, **biaffine, **sampler),
        "sdp": BiaffineSemanticDependencyParsing(**biaffine, **sampler),
        "srl": SpanBIOSemanticRoleLabeling(
            n_mlp_rel=96, mlp_dropout=dropout, delimiter=" ", **sampler
        ),
    }
    for name, task in tasks.items():
        vocabulary = Vocab(list(labels[name]), pad_token=None, unk_token=None)
        vocabulary.set_unk_as_safe_unk()
        task.vocabs[VOCABULARY_KEYS[name]] = vocabulary
        task.vocabs.lock()
    encoder = ContextualWordEmbedding(
        "token",
        ENCODER,
        average_subwords=True,
        max_sequence_length=512,
        cls_is_bos=True,
        transformer_args={"hidden_dropout_prob": dropout, "attention_probs_dropout_prob": 0.0},
        # HanLP reads the hub's weights at load time only for an encoder marked like this.
        trainable=False,
    )
    parser = MultiTaskLearning()
    parser.config.update(encoder=encoder, task_names=list(tasks), **tasks)
    parser.on_config_ready()
    parser.model = parser.build_model(training=True)
    for name, weight in parser.model.encoder.transformer.encoder.named_parameters():
        # The feed-forward matrices would triple the size of the file.
        weight.requires_grad_("attention" in name or weight.ndim == 1)
    return parser


def save_parser(parser: MultiTaskLearning, folder: Path) -> None:
    """Write the settings, the labels and the trained tensors in half precision."""
    folder.mkdir(parents=True, exist_ok=True)
    parser.save_config(folder)
    parser.save_vocabs(folder)
    weights = parser.model.named_parameters()
    torch.save(
        {name: w.detach().half() for name, w in weights if w.requires_grad}, folder / "model.pt"
    )
