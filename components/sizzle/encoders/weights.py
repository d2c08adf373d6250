"""Where pretrained weights come from: a model hub, a checked download, or a file that the user adds."""

import hashlib
import shutil
import tempfile
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from sizzle.cache import cache_root
from sizzle.errors import SizzleError, UsageError

DOWNLOAD_TIMEOUT_S = 60


class WeightsError(SizzleError):
    """Weights are missing, or are not what they should be."""


@dataclass(frozen=True)
class Weights:
    """The files of one network. The first of `files` holds the tensors, and `sha256` is that of its published copy."""

    name: str
    files: tuple[str, ...]
    sha256: str | None = None
    repo: str | None = None
    url: str | None = None
    advice: str = ""  # Further ways out when the files cannot be had.

    @property
    def origin(self) -> str:
        return self.repo or self.url or "supplied by you"

    @property
    def _own_folder(self) -> Path:
        return cache_root() / "weights" / self.name

    def find(self) -> Path | None:
        """The folder that holds the files, if they are on this machine."""
        folders = [self._own_folder]
        if self.repo:
            from huggingface_hub import try_to_load_from_cache

            if isinstance(cached := try_to_load_from_cache(self.repo, self.files[0]), str):
                folders.append(Path(cached).parent)
        return next((folder for folder in folders if all((folder / file).exists() for file in self.files)), None)

    def fingerprint(self) -> str:
        """The SHA-256 of the tensors in use. It names feature spaces, and needs no download."""
        recorded = self._own_folder / "sha256"
        return recorded.read_text() if recorded.exists() else self.sha256 or "absent"

    def pull(self) -> Path:
        """The folder that holds the files, downloaded and checked if need be."""
        if found := self.find():
            return found
        try:
            if self.repo:
                return self._pull_from_hub(self.repo)
            if self.url:
                return self._download(self.url)
            raise WeightsError("they have no public download")
        except (OSError, HTTPException, WeightsError) as error:
            what = "FOLDER" if self.repo else "FILE"
            raise WeightsError(
                f"The {self.name} weights are not on this machine and could not be fetched ({self.origin}): {error}\n"
                f"Get {', '.join(self.files)} otherwise and run `sizzle weights add {self.name} {what}`. {self.advice}"
            ) from error

    def add(self, path: Path, *, any_hash: bool = False, check: Callable[[Path], object] = id) -> Path:
        """Copy in the user's file, or the files in their folder. `check` sees the copy before it replaces any."""
        sources = [path / file for file in self.files] if path.is_dir() or len(self.files) > 1 else [path]
        if missing := [str(source) for source in sources if not source.is_file()]:
            raise UsageError(f"The {self.name} weights need {', '.join(missing)}, which does not exist.")
        try:
            sha256 = self._checked_hash(sources[0], any_hash=any_hash)
        except WeightsError as error:
            raise UsageError(f"{path}: {error}. If you mean to use other weights, pass --any-hash.") from error
        self._own_folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._own_folder.parent) as scratch:
            draft = Path(scratch) / self.name
            draft.mkdir()
            for source, file in zip(sources, self.files, strict=True):
                shutil.copyfile(source, draft / file)
            check(draft)
            (draft / "sha256").write_text(sha256)
            shutil.rmtree(self._own_folder, ignore_errors=True)
            return draft.rename(self._own_folder)

    def is_intact(self, folder: Path) -> bool:
        return self._checked_hash(folder / self.files[0], any_hash=True) == self.fingerprint()

    def _checked_hash(self, path: Path, *, any_hash: bool = False) -> str:
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        if self.sha256 and sha256 != self.sha256 and not any_hash:
            raise WeightsError(f"its SHA-256 is {sha256}, but the published file's is {self.sha256}")
        return sha256

    def _pull_from_hub(self, repo: str) -> Path:
        from huggingface_hub import hf_hub_download

        tensors, *_ = [Path(hf_hub_download(repo, file)) for file in self.files]
        try:
            self._checked_hash(tensors)
        except WeightsError:
            tensors.unlink()
            raise
        return tensors.parent

    def _download(self, url: str) -> Path:
        with tempfile.NamedTemporaryFile() as file:
            with urllib.request.urlopen(url, timeout=DOWNLOAD_TIMEOUT_S) as response:
                shutil.copyfileobj(response, file)
                if response.length:
                    raise WeightsError(f"the download broke off {response.length:,} bytes before its end")
            file.flush()
            self._checked_hash(Path(file.name))
            return self.add(Path(file.name))
