"""Finds a published model by hub name or folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from filelock import FileLock
from huggingface_hub import constants
from tqdm import tqdm

from roadtell.errors import RoadtellError
from roadtell.runtime.cache import cache_root, entry_name
from roadtell.runtime.model_folder import WEIGHTS_FILE, digest

_TIMEOUT_S = 60
# Some set this to years, for "never", and that overflows the timer of the client's sockets.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86_400)


@dataclass(frozen=True)
class Published:
    """A model whose graph ships with roadtell."""

    name: str
    revision: str  # the graph was calibrated on these weights, and on no later ones
    weights_sha256: str

    def is_at(self, source: str) -> bool:
        """Whether that is its name, or a folder with a copy of it."""
        copy = Path(source, WEIGHTS_FILE)
        return digest(copy) == self.weights_sha256 if copy.is_file() else source == self.name

    def weights_file(self, source: str, prefix: str = "") -> Path:
        """A file with at least the weights whose names start with `prefix`. No others are downloaded."""
        if Path(source).is_dir():
            return Path(source, WEIGHTS_FILE)
        with _explaining_failure(self.name, "ROADTELL_CACHE"):
            if isinstance(whole := hub.try_to_load_from_cache(self.name, WEIGHTS_FILE, revision=self.revision), str):
                return Path(whole)
            path = cache_root() / "downloads" / f"{entry_name(self.name, [self.revision, prefix])}.safetensors"
            path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    _download_part(self.name, self.revision, prefix, path)
            return path


def model_folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    with _explaining_failure(name, "HF_HOME"):
        return Path(hub.snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))


def model_file(name: str, file: str) -> Path:
    if Path(name).is_dir():
        return Path(name, file)
    with _explaining_failure(name, "HF_HOME"):
        return Path(hub.hf_hub_download(name, file))


def _download_part(name: str, revision: str, prefix: str, path: Path) -> None:
    """The hub's client fetches only whole files. What is cut off is kept, and the next try carries on from there."""
    remote = hub.get_hf_file_metadata(url := hub.hf_hub_url(name, WEIGHTS_FILE, revision=revision), timeout=_TIMEOUT_S)
    tensors = hub.parse_safetensors_file_metadata(name, WEIGHTS_FILE, revision=revision).tensors
    wanted = {key: one for key, one in tensors.items() if key.startswith(prefix)}
    first, end = (pick(at for one in wanted.values() for at in one.data_offsets) for pick in (min, max))
    data_start = (remote.size or 0) - max(one.data_offsets[1] for one in tensors.values())
    table = {
        key: {"dtype": one.dtype, "shape": one.shape, "data_offsets": [at - first for at in one.data_offsets]}
        for key, one in tensors.items()
        if first <= one.data_offsets[0] and one.data_offsets[1] <= end
    }
    header = len(text := json.dumps(table).encode()).to_bytes(8, "little") + text
    partial = path.with_suffix(".part")
    with partial.open("ab") as file:
        file.write(header[file.tell() :])
        if (done := file.tell() - len(header)) < end - first:
            span = {"Range": f"bytes={data_start + first + done}-{data_start + end - 1}", "Accept-Encoding": "identity"}
            with (
                hub.get_session().stream("GET", url, headers=span, timeout=_TIMEOUT_S, follow_redirects=True) as reply,
                tqdm(desc=name, initial=done, total=end - first, unit="B", unit_scale=True, disable=None) as bar,
            ):
                if reply.status_code != 206:
                    raise ConnectionError(f"the server answered {reply.status_code}")
                for piece in reply.iter_bytes():
                    bar.update(file.write(piece))
        if file.tell() != len(header) + end - first:
            raise ConnectionError("the download was cut off")
    partial.replace(path)


@contextmanager
def _explaining_failure(name: str, folder_variable: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client raises from three libraries, with no common base
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
            raise RoadtellError(
                f"{error.filename or name}: the download cannot be kept ({error.strerror}); "
                f"set {folder_variable} to a folder that can be written and has room"
            ) from error
        raise RoadtellError(
            f"{name}: not a folder, and it could not be downloaded from huggingface.co ({type(error).__name__}). "
            "Check the name and the network and run this again, or download it elsewhere and give its folder"
        ) from error
