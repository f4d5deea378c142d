"""An embedding model, run on this machine with ONNX Runtime. Only this module needs the extra `semantic`."""

import json
import os
from collections.abc import Sequence
from functools import lru_cache
from hashlib import file_digest
from pathlib import Path

from clawgs_store.errors import ClawgsError

# ONNX Runtime reads this as it loads. Without it, it makes a device id and reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

try:
    import numpy
    import onnxruntime
    from tokenizers import Tokenizer, Truncation
except ImportError as error:
    raise ClawgsError(
        "search by meaning needs clawgs-store[semantic]. In the clone, install it again as '.[semantic]'."
    ) from error

# In the order of preference. Quantized weights are a quarter of the size.
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
TOKENIZER, POOLING = "tokenizer.json", "1_Pooling/config.json"
MOST_TOKENS = 256


class Model:
    def __init__(self, folder: str) -> None:
        if not is_in(folder):
            raise ClawgsError(f"{folder} holds no model. It needs {TOKENIZER} and one of {', '.join(WEIGHTS)}.")
        self.weights = next(Path(folder, name) for name in WEIGHTS if Path(folder, name).is_file())
        options = onnxruntime.SessionOptions()
        # More threads gain little on texts this short, and would spin in the watcher between them.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        onnxruntime.disable_telemetry_events()  # For a program that had loaded it already.
        try:
            tokenizer = Tokenizer.from_file(os.path.join(folder, TOKENIZER))
            tokenizer.padding, tokenizer.truncation = None, Truncation(MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(self.weights, options, ["CPUExecutionProvider"])
            pooling = Path(folder, POOLING)
            self._takes_first = pooling.is_file() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
            self.embed("A model of another kind fails here.")
        except Exception as error:  # Both libraries raise classes that derive from nothing narrower.
            raise ClawgsError(f"cannot run the model in {folder}: {' '.join(str(error).split())}") from error

    def checksum(self) -> str:
        with self.weights.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()

    def embed(self, text: str) -> bytes:
        """Turn a text into a vector, as a signed byte for each dimension. Only its direction has a meaning."""
        ids = numpy.array([self._tokenizer.encode(text).ids], numpy.int64)
        inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        [tokens] = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0]
        vector = tokens[0] if self._takes_first else tokens.mean(axis=0)
        return bytes(numpy.rint(vector * 127 / (numpy.abs(vector).max() or 1)).astype(numpy.int8).tobytes())

    def nearest(self, text: str, vectors: Sequence[bytes], count: int) -> list[tuple[int, float]]:
        """Give the places and cosines of the vectors that are nearest to a text, the nearest first."""
        wanted = numpy.frombuffer(self.embed(text), numpy.int8).astype(numpy.float32)
        matrix = numpy.frombuffer(b"".join(vectors), numpy.int8).reshape(-1, len(wanted)).astype(numpy.float32)
        lengths = numpy.sqrt(numpy.einsum("ij,ij->i", matrix, matrix) * wanted.dot(wanted))
        cosines = numpy.einsum("ij,j->i", matrix, wanted) / numpy.maximum(lengths, 1)
        return [(int(place), float(cosines[place])) for place in numpy.argsort(-cosines, kind="stable")[:count]]


def is_in(folder: str) -> bool:
    """Tell whether a folder has the files of a model."""
    return Path(folder, TOKENIZER).is_file() and any(Path(folder, name).is_file() for name in WEIGHTS)


@lru_cache(1)
def load(folder: str, checksum: str) -> Model:
    """Load a model once for each process, and make sure that it is the one that made a store's vectors."""
    model = Model(folder)
    if model.checksum() != checksum:
        raise ClawgsError(f"the model in {folder} has changed.")
    return model


def folder_of(name: str) -> str:
    """Find the folder that a name means: the folder itself, or a download from the Hugging Face Hub."""
    if os.path.isdir(os.path.expanduser(name)):
        return os.path.abspath(os.path.expanduser(name))
    if name.startswith(("/", ".", "~")):
        raise ClawgsError(f"there is no folder {name}.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub  # A search never needs it, and it is slow to load.

    try:
        files = hub.list_repo_files(name)
        weights = [file for file in WEIGHTS if file in files][:1]
        if weights:
            return str(hub.snapshot_download(name, allow_patterns=[*weights, TOKENIZER, POOLING]))
    except Exception as error:  # Those of the hub, of its HTTP library and of the disk.
        raise ClawgsError(f"cannot download {name}: {' '.join(str(error).split())}") from error
    raise ClawgsError(f"{name} has no ONNX weights. It needs one of {', '.join(WEIGHTS)}.")
