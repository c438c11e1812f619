"""The [CLS] vector of every layer of an encoder."""

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from .._persistence import public
from ._pretrained._encoder_step import EncodeBatch, PretrainedEncoderStep, get_position_count
from ._pretrained._hub import ModelName, PretrainedModel

# In these, all that follows a layer's attention treats each token alone.
_BERT_LAYOUTS = {"bert", "camembert", "electra", "roberta", "xlm-roberta"}


@public
@dataclass(eq=False, repr=False)
class BertCLSStacker(PretrainedEncoderStep):
    """Add the feature ``"bert_layers"``: the [CLS] vector of each layer of a frozen encoder.

    The feature is float16, of shape (n_entities, n_layers, hidden_size). Each distinct text is
    encoded once and kept in the disk cache.

    Parameters
    ----------
    model : str or path, default="google-bert/bert-base-uncased"
        An encoder on the Hugging Face hub, or a directory.
    max_length : int, default=512
        Text is cut to this many tokens, or to the model's limit if that is lower.
    device : str, default="auto"
        A torch device. ``"auto"`` takes a GPU if there is one.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        ``"auto"`` is bfloat16 on a CPU that has instructions for it, and float32 elsewhere.
    batch_tokens : int, optional
        Tokens in a batch, padding included: by default 1,024 on a CPU and 16,384 on a GPU.
    verbose : bool, default=True
        Whether to show progress on stderr while there is text to encode.
    n_jobs : int, optional
        How many of joblib's workers share the texts. By default one, or all of a Dask back end.
    revision : str, optional
        A branch, tag or commit on the hub. By default the downloaded copy, or else the latest.

    Attributes
    ----------
    revision_ : str
        The commit, or a directory's checksum, with which all later text is encoded.
    """

    feature_name = "bert_layers"
    _other_languages = (
        'model="google-bert/bert-base-multilingual-cased" or "google-bert/bert-base-chinese"'
    )

    model: ModelName = "google-bert/bert-base-uncased"
    max_length: int | None = 512

    def _load(
        self, model: PretrainedModel, tokenizer: Any, dtype: torch.dtype, device: torch.device
    ) -> tuple[EncodeBatch, int]:
        encoder = model.load_encoder(dtype, self.verbose).to(device)
        if any(getattr(module, "is_causal", False) for module in encoder.modules()):
            raise ValueError(
                f"The model {model.name!r} reads from left to right, so its first token "
                "does not depend on the text. Give BertCLSStacker an encoder such as BERT."
            )
        if encoder.config.model_type in _BERT_LAYOUTS:
            encoder.encoder.layer[-1].attention.output.register_forward_pre_hook(_keep_first_token)

        def encode_batch(texts: list[str], tokens: list[list[int]]) -> torch.Tensor:
            ids = pad_sequence(list(map(torch.tensor, tokens)), True, -1).to(device)
            padded = ids.masked_fill(ids < 0, tokenizer.pad_token_id or 0)
            output = encoder(padded, attention_mask=(ids >= 0).long(), output_hidden_states=True)
            layers = output.hidden_states[1:]  # the first is the embedding table's output
            return torch.stack([layer[:, 0] for layer in layers], dim=1).half()

        limit = min(tokenizer.model_max_length, get_position_count(encoder))
        return encode_batch, int(min(self.max_length or 512, limit))


def _keep_first_token(_: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> Any:
    return tuple(tensor[:, :1] for tensor in inputs)
