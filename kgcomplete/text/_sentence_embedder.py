"""One vector for each entity's text."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch
lazy from sentence_transformers import SentenceTransformer
lazy from sentence_transformers.util import batch_to_device

from .._persistence import public
from ._pretrained._encoder_step import EncodeBatch, PretrainedEncoderStep, get_position_count
from ._pretrained._hub import ModelName, PretrainedModel, silence_libraries
lazy from ._pretrained._int8 import quantize_linear_layers

# Shows which channels have outliers. Cached and saved int8 vectors depend on it.
_CALIBRATION_TEXT = (
    "Marie Curie (1867-1934) was a Polish physicist and chemist, who won two Nobel Prizes. Aspirin "
    "is a drug that reduces pain, fever or inflammation; it is sold in 80 countries. The river "
    "flows through the old town, past a football stadium and a film studio."
)


@public
@dataclass(eq=False, repr=False)
class SentenceEmbedder(PretrainedEncoderStep):
    """Add the feature ``"sentence"``: a unit-length vector of each entity's text.

    The feature is float32, of shape (n_entities, dim). A sentence-transformers model is run
    by that library; any other encoder gives the mean of its tokens. Each distinct text is
    encoded once and kept in the disk cache.

    Parameters
    ----------
    model : str or path, default="sentence-transformers/all-MiniLM-L6-v2"
        An encoder on the Hugging Face hub, or a directory.
    max_length : int, optional
        Text is cut to this many tokens, or to the model's limit if that is lower. By default,
        the length that the model's files give (256 for the default model), else 512.
    precision : {"auto", "float32", "bfloat16", "int8"}, default="auto"
        ``"int8"`` is faster than float32 and approximates it. It runs on the CPU whatever
        ``device`` is, and needs AVX2. ``"auto"`` is as in :class:`BertCLSStacker`.
    device, batch_tokens, verbose, n_jobs, revision
        As in :class:`BertCLSStacker`.
    """

    feature_name = "sentence"
    _other_languages = 'model="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"'
    _precisions: ClassVar = (*PretrainedEncoderStep._precisions, "int8")

    model: ModelName = "sentence-transformers/all-MiniLM-L6-v2"

    def _load(
        self, model: PretrainedModel, tokenizer: Any, dtype: torch.dtype, device: torch.device
    ) -> tuple[EncodeBatch, int]:
        is_quantized = dtype == torch.int8
        dtype = torch.float32 if is_quantized else dtype
        # This also checks for missing weights, which sentence-transformers would accept.
        position_count = get_position_count(model.load_encoder(dtype, self.verbose))
        directory, has_modules = str(model.download()), model.has_file("modules.json")
        with model.explain_errors(), silence_libraries():
            network: Any = SentenceTransformer(
                directory, device=str(device), local_files_only=True, model_kwargs={"dtype": dtype}
            )
        if not has_modules:  # the library's defaults differ for left-to-right models
            network[1].pooling_mode = "mean"
            network.tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        if self.max_length or not has_modules:
            network.max_seq_length = min(self.max_length or 512, tokenizer.model_max_length)
        network.max_seq_length = int(min(network.max_seq_length, position_count))
        network.eval()
        prompt = network.prompts.get(network.default_prompt_name)

        def encode_batch(texts: list[str], tokens: list[list[int]]) -> torch.Tensor:
            # network.encode would visit every module several times for each batch.
            inputs = batch_to_device(network.preprocess(texts, prompt=prompt), device)
            vectors = network(inputs)["sentence_embedding"][:, : network.truncate_dim]
            return torch.nn.functional.normalize(vectors.float())

        if is_quantized:
            quantize_linear_layers(network[0], lambda: encode_batch([_CALIBRATION_TEXT], []))
        return encode_batch, network.max_seq_length
