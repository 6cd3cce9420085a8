"""The models that turn a text into a vector. They need the `embeddings` extra.

Search by meaning uses both, since each finds some of what the other misses.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nanoclaw.core.errors import UserError
from nanoclaw.core.home import Home
from nanoclaw.core.sandbox.safe_dir import remove_tree

if TYPE_CHECKING:
    from numpy.typing import NDArray

Encode = Callable[[str], "NDArray[Any]"]

DIMENSIONS = 384
MAX_TOKENS = 512
MAX_CHARACTERS = 8 * MAX_TOKENS
MISSING_PART = "Search by meaning lacks its optional part. Run `ncl history embed` again."
ONNX_WEIGHTS = "onnx/model.onnx"
# Texts about nothing much. How near a query is to what has nothing to do with it depends on its length and language.
_IDLE_TALK = (
    "Sam: The blue one is on the second shelf.",
    "Kim: Page twelve has a typo.",
    "Lee: They painted the fence a while ago.",
    "Ana: La reunión empieza a las diez.",
    "Tom: Der Drucker braucht Papier.",
    "Yui: 川の近くに石がある。",
)


@dataclass(frozen=True)
class Model:
    """`gain` is how much higher the cosine of a good match is than that of an unrelated text."""

    repository: str
    folder_name: str
    table: str
    gain: float
    fetch: Callable[[str, Path], None]
    load: Callable[[Path], Encode]

    def folder(self, home: Home) -> Path:
        return home.data / "models" / self.folder_name

    def download(self, home: Home) -> None:
        """Make the model ready, unless it is. Its folder appears whole or not at all."""
        if not (folder := self.folder(home)).exists():
            self.fetch(self.repository, draft := folder.with_suffix(".part"))
            draft.rename(folder)

    def encode(self, home: Home, text: str) -> NDArray[Any]:
        """Return a vector of length 1."""
        try:
            encode = self.load(self.folder(home))
        except ImportError:
            raise UserError(MISSING_PART) from None
        return encode(text[:MAX_CHARACTERS].encode(errors="replace").decode())

    def unrelated(self, home: Home, vector: NDArray[Any]) -> float:
        """Return the cosine of a query's vector with a text that is unrelated to it."""
        return float(vector @ _idle_talk(self, home))


@cache
def _idle_talk(model: Model, home: Home) -> Any:
    return sum(model.encode(home, text) for text in _IDLE_TALK) / len(_IDLE_TALK)


def _snapshot(repository: str, files: list[str], folder: Path) -> None:
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(repository, allow_patterns=files, local_dir=folder)
    except Exception as error:  # The hub's client and its HTTP library share no base class.
        raise UserError(f"{repository} could not be downloaded ({error}). Check the connection.") from None


def _fetch_english(repository: str, folder: Path) -> None:
    _snapshot(repository, ["*.json", ONNX_WEIGHTS], folder)


def _fetch_multilingual(repository: str, folder: Path) -> None:
    from nanoclaw.features.recall import model_conversion

    _snapshot(repository, list(model_conversion.FILES), published := folder / "published")
    model_conversion.convert(published, folder)
    remove_tree(published)


@cache  # Loading takes a second, so a host does it once.
def _load_english(folder: Path) -> Encode:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    name = ENGLISH.repository
    if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(name), DIMENSIONS, ONNX_WEIGHTS)
    model = TextEmbedding(name, cache_dir=str(folder), threads=1, specific_model_path=str(folder))
    return lambda text: next(iter(model.embed([text]))).astype("float32")


@cache
def _load_multilingual(folder: Path) -> Encode:
    import ctranslate2  # type: ignore[import-untyped]
    import numpy
    from sentencepiece import SentencePieceProcessor

    from nanoclaw.features.recall.model_conversion import TOKENIZER

    encoder = ctranslate2.Encoder(str(folder), intra_threads=1)
    tokenizer = SentencePieceProcessor(model_file=str(folder / TOKENIZER))

    def encode(text: str) -> NDArray[Any]:
        tokens = ["<s>", *tokenizer.encode(text, out_type=str)[: MAX_TOKENS - 2], "</s>"]
        first = numpy.array(encoder.forward_batch([tokens]).last_hidden_state)[0, 0]  # It stands for the whole text.
        return numpy.asarray(first / numpy.linalg.norm(first))

    return encode


ENGLISH = Model("Xenova/all-MiniLM-L6-v2", "embeddings", "vectors", 0.5, _fetch_english, _load_english)
MULTILINGUAL = Model(
    "ibm-granite/granite-embedding-107m-multilingual",
    "multilingual-embeddings",
    "multilingual_vectors",
    0.25,
    _fetch_multilingual,
    _load_multilingual,
)
MODELS = (MULTILINGUAL, ENGLISH)
