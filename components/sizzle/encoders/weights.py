"""Where pretrained weights come from: a model hub, a checked download, or a file that the user adds."""

import hashlib
import logging
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from sizzle.cache import cache_root, cached_folder, digest
from sizzle.errors import SizzleError, UsageError
from sizzle.temporary import temporary_folder

log = logging.getLogger(__name__)


class WeightsError(SizzleError):
    """Weights are missing, or are not what they should be."""


@dataclass(frozen=True)
class Weights:
    """The files of one network. The first of `files` holds the tensors, and `sha256` is that of its published copy."""

    name: str
    files: tuple[str, ...]
    sha256: str | None = None
    repo: str | None = None  # On the model hub.
    revision: str | None = None  # The commit of `repo`.
    url: str | None = None
    advice: str = ""  # What else the user can do when the files cannot be fetched.

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", self.name):
            raise ValueError(f"{self.name!r} will name folders, so use up to 64 of a-z, 0-9, - and _")
        if (self.repo or self.url) and not self.sha256:
            raise ValueError("weights with a `repo` or `url` need the `sha256` of their first file")
        if self.repo and not re.fullmatch("[0-9a-f]{40}", self.revision or ""):
            raise ValueError("weights with a `repo` need a `revision`: the 40 digits of a commit")

    @property
    def origin(self) -> str:
        return self.repo or self.url or "supplied by you"

    @property
    def _own_folder(self) -> Path:
        return cache_root() / "weights" / self.name

    def fingerprint(self) -> str:
        """The SHA-256 of the tensors in use. It names feature spaces, and needs no download."""
        recorded = self._own_folder / "sha256"
        return recorded.read_text() if recorded.exists() else self.sha256 or "absent"

    def are_published(self) -> bool:
        """False where the user has added weights of their own."""
        return self.fingerprint() == self.sha256

    def find(self) -> Path | None:
        """A folder on this machine that holds the files. They are not checked."""
        return next(self._copies(), None)

    def pull(self) -> Path:
        """A folder that holds the files with the right hash. They are fetched if they are missing or damaged."""
        for folder in self._copies():
            if remembered_sha256(folder / self.files[0]) == self.fingerprint():
                return folder
            log.warning(
                "%s does not have the SHA-256 of the %s weights. It is not used.", folder / self.files[0], self.name
            )
        try:
            if self.are_published() and self.repo:
                return self._pull_from_hub(self.repo)
            if self.are_published() and self.url:
                return self._download(self.url)
            raise WeightsError("the ones in use have no public download")
        except (OSError, WeightsError) as error:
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
        sha256 = _sha256(sources[0])
        if self.sha256 and sha256 != self.sha256 and not any_hash:
            raise UsageError(f"{path}: {self._mismatch(sha256)}. If you mean to use other weights, pass --any-hash.")
        self._own_folder.parent.mkdir(parents=True, exist_ok=True)
        with temporary_folder(self._own_folder.parent) as scratch:
            draft = scratch / self.name
            draft.mkdir()
            for source, file in zip(sources, self.files, strict=True):
                shutil.copyfile(source, draft / file)
            check(draft)
            (draft / "sha256").write_text(sha256)
            shutil.rmtree(self._own_folder, ignore_errors=True)
            return draft.rename(self._own_folder)

    def is_intact(self, folder: Path) -> bool:
        """Reads the whole file again, whatever an earlier check found."""
        return _sha256(folder / self.files[0]) == self.fingerprint()

    def _copies(self) -> Iterator[Path]:
        """The hub's `main` counts too, so that the same tensors under another commit need no download."""
        folders = [self._own_folder]
        if self.repo:
            from huggingface_hub import try_to_load_from_cache

            cached = (
                try_to_load_from_cache(self.repo, self.files[0], revision=each) for each in (self.revision, "main")
            )
            folders += [Path(path).parent for path in cached if isinstance(path, str)]
        return (folder for folder in dict.fromkeys(folders) if all((folder / file).exists() for file in self.files))

    def _mismatch(self, sha256: str) -> str:
        return f"its SHA-256 is {sha256}, but the published file's is {self.sha256}"

    def _pull_from_hub(self, repo: str) -> Path:
        from huggingface_hub import hf_hub_download

        for again in (False, True):  # The first pass accepts what the hub's cache holds, which may be damaged.
            try:
                paths = [
                    hf_hub_download(repo, each, revision=self.revision, force_download=again) for each in self.files
                ]
            except Exception as error:  # The client's errors have no common base.
                raise WeightsError(str(error)) from error
            if (sha256 := remembered_sha256(Path(paths[0]))) == self.sha256:
                return Path(paths[0]).parent
        raise WeightsError(self._mismatch(sha256))

    def _download(self, url: str) -> Path:
        from sizzle.encoders.download import download

        partial = self._own_folder.with_suffix(".part")
        with FileLock(self._own_folder.with_suffix(".lock")):
            if (folder := self.find()) and self.is_intact(folder):  # Another process has just fetched it.
                return folder
            log.info("Fetching the %s weights from %s.", self.name, url)
            download(url, partial)
            if (sha256 := _sha256(partial)) != self.sha256:
                partial.unlink()
                raise WeightsError(self._mismatch(sha256))
            folder = self.add(partial)
            partial.unlink()
            return folder


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_sha256(path: Path) -> str:
    """A file is read once, and again only when its size or time changes."""
    stat = path.stat()
    name = f"sha256-{digest(path.resolve(), stat.st_size, stat.st_mtime_ns)}"
    return (cached_folder(name, lambda folder: (folder / "sha256").write_text(_sha256(path))) / "sha256").read_text()
