"""Converts a published XLM-RoBERTa encoder for CTranslate2, whose own converter needs gigabytes of PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy
import safetensors
from ctranslate2 import specs  # type: ignore[import-untyped]
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

TOKENIZER = "sentencepiece.bpe.model"
FILES = ("config.json", "model.safetensors", TOKENIZER)
SPECIAL_TOKENS = ("<s>", "<pad>", "</s>", "<unk>")  # They take the place of the tokenizer's first three.


def convert(source: Path, target: Path) -> None:
    """Write the model into an existing folder, with its weights as bytes."""
    config = json.loads((source / "config.json").read_text())
    tensors = dict(safetensors.deserialize((source / "model.safetensors").read_bytes()))  # type: ignore[no-untyped-call]

    def tensor(name: str) -> NDArray[Any]:
        bits = numpy.frombuffer(tensors[name]["data"], "uint16").astype("uint32")
        bits <<= 16  # A bfloat16 is the upper half of a float32.
        return bits.view("float32").reshape(tensors.pop(name)["shape"])

    def linear(spec: Any, *names: str) -> None:
        spec.weight = numpy.concatenate([tensor(f"{name}.weight") for name in names])
        spec.bias = numpy.concatenate([tensor(f"{name}.bias") for name in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = tensor(f"{name}.LayerNorm.weight"), tensor(f"{name}.LayerNorm.bias")

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = tensor("embeddings.word_embeddings.weight")
    positions = tensor("embeddings.position_embeddings.weight")[config["pad_token_id"] + 1 :]
    encoder.position_encodings.encodings = positions + tensor("embeddings.token_type_embeddings.weight")[0]
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{number}", layer.self_attention
        linear(attention.linear[0], *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        linear(attention.linear[1], f"{name}.attention.output.dense")
        norm(attention.layer_norm, f"{name}.attention.output")
        linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{name}.output.dense")
        norm(layer.ffn.layer_norm, f"{name}.output")

    tokenizer = SentencePieceProcessor(model_file=str(shutil.copyfile(source / TOKENIZER, target / TOKENIZER)))
    model = specs.TransformerEncoderModelSpec(encoder)
    model.register_vocabulary([*SPECIAL_TOKENS, *tokenizer.id_to_piece(list(range(3, len(tokenizer)))), "<mask>"])
    model.config.unk_token, model.config.layer_norm_epsilon = "<unk>", config["layer_norm_eps"]
    model.validate()
    model.optimize(quantization="int8")
    model.save(str(target))
