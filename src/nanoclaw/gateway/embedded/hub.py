"""Downloads from Hugging Face, into its usual cache. Needs the `local` extra."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.utils.tqdm import tqdm

from nanoclaw.core.errors import UserError

CACHE = Path(huggingface_hub.constants.HF_HUB_CACHE)


@dataclass(frozen=True)
class Download:
    repository: str
    files: list[huggingface_hub.DryRunFileInfo]

    @classmethod
    def plan(cls, repository: str) -> "Download":
        with _explained(repository):
            files = huggingface_hub.snapshot_download(
                repository,
                allow_patterns=["*.json", "*.jinja", "model*.safetensors"],
                ignore_patterns=["*/*"],
                dry_run=True,
                tqdm_class=_bar(disable=True),
            )
        return cls(repository, files)

    @property
    def weight_bytes(self) -> int:
        return sum(file.file_size or 0 for file in self.files if file.filename.endswith(".safetensors"))

    @property
    def missing_bytes(self) -> int:
        return sum(file.file_size or 0 for file in self.files if file.will_download)

    def run(self) -> Path:
        """Download the files, and return their folder."""
        style = {} if sys.stderr.isatty() else {"file": _Lines(), "mininterval": 5, "ascii": True}
        with _explained(self.repository):
            for file in self.files:
                path = huggingface_hub.hf_hub_download(
                    self.repository,
                    file.filename,
                    revision=file.commit_hash,
                    tqdm_class=_bar(desc=file.filename, disable=not file.filename.endswith(".safetensors"), **style),
                )
        return Path(path).parent


class _Lines:
    """Takes a progress bar's redraws and prints each as a line, for a log."""

    def write(self, text: str) -> None:
        if line := re.sub(r"\x1b\[A|\|[ #\d]*\|", "", text).strip():
            print(line, file=sys.stderr, flush=True)

    def flush(self) -> None:
        pass


def _bar(**options: object) -> Any:
    """Return a stand-in for the bar's class, whose options win over the hub's."""
    untyped: Any = tqdm
    return lambda *arguments, **given: untyped(*arguments, **given | options)


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client, its HTTP library and its Rust downloader share no base class.
        cause = " ".join(str(error.__cause__ or error).split())
        raise UserError(
            f"{repository} could not be downloaded. Check its name and the connection; "
            f"a gated model needs HF_TOKEN. ({cause})"
        ) from error
