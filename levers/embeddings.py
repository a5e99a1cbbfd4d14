"""The installation's embedding model, which the `semantic` extra runs on this machine."""

import hashlib
import os
import threading
import time
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from levers.core.validation import CompositionError

# An operator's map cannot name another: loading a model is for whoever runs the server to allow.
VARIABLE, DEFAULT_MODEL = "LEVERS_EMBEDDING_MODEL", "Xenova/all-MiniLM-L6-v2"
# The quantised file is a quarter of the size and of the time.
_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MOST_TOKENS, _MOST_CHARS = 128, 1000
_RETRY_SECONDS = 60


class EmbeddingError(CompositionError):
    pass


def is_installed() -> bool:
    return find_spec("onnxruntime") is not None


class Embedder:
    def __init__(self, name: str) -> None:
        import onnxruntime
        import tokenizers

        model, vocabulary = _find(name, *_MODEL_FILES), _find(name, "tokenizer.json")
        # A folder's path is this machine's own business.
        self.name, digest = Path(name).name if Path(name).is_dir() else name, hashlib.sha256()
        for path in (model, vocabulary):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.digest = digest.hexdigest()[:16]
        tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Its idle threads would spin beside the event loop.
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._remembered = lru_cache(maxsize=16_384)(self._embed)

    def __call__(self, text: str) -> bytes:
        """A unit vector of 16-bit floats."""
        try:
            return self._remembered(text[:_MOST_CHARS].encode(errors="replace"))
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise EmbeddingError(f"The embedding model failed: {type(error).__name__}") from error

    def _embed(self, text: bytes) -> bytes:
        """One text at a time: in a batch, a quantised model lets each sway the others."""
        import numpy as np

        ids = np.array([self._tokenizer.encode(text.decode()).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        vector = np.atleast_2d(output).mean(axis=0)
        return bytes((vector / np.linalg.norm(vector)).astype(np.float16))


def _find(name: str, *files: str) -> Path:
    """The first of the files that the folder has, or the hub's cache, or else the hub."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    if (folder := Path(name)).is_dir() or folder.is_absolute():
        for path in filter(Path.is_file, map(folder.joinpath, files)):
            return path
    else:
        for is_local, file in ((is_local, file) for is_local in (True, False) for file in files):
            try:
                return Path(hf_hub_download(name, file, local_files_only=is_local))
            except EntryNotFoundError:
                continue
    raise FileNotFoundError(f"none of {', '.join(files)} could be had from it")


_loading = threading.Lock()
_loaded: dict[str, Embedder] = {}
_failures: dict[str, tuple[float, str]] = {}


def embedder() -> Embedder:
    """Loaded, and downloaded, on first use. Raises EmbeddingError."""
    name = os.environ.get(VARIABLE) or DEFAULT_MODEL
    with _loading:
        retry_at, problem = _failures.get(name, (0, ""))
        if name not in _loaded and time.monotonic() >= retry_at:
            try:
                _loaded[name] = Embedder(name)
            except ImportError:
                problem = "A semantic map needs the extra: install symfonic-levers[semantic]."
            except Exception as error:  # The three libraries share no narrower class.
                problem = f"The embedding model {name!r} ({VARIABLE}) cannot be loaded: {error}"
            _failures[name] = time.monotonic() + _RETRY_SECONDS, problem
        if name not in _loaded:
            raise EmbeddingError(problem)
        return _loaded[name]
