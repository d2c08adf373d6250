"""A store as an Arrow filesystem, the form in which Ray takes a place for checkpoints.

Arrow's own S3 client knows little of the AWS settings. Through this one, checkpoints go where the lake's other files
go: by the same endpoint, profile and kind of request.
"""

import io
from pathlib import PurePosixPath

import pyarrow as pa
from pyarrow import fs

from sizzle.lake.storage import Entry, Store


class StoreHandler(fs.FileSystemHandler):
    """Paths are those below the store's root. A folder exists while it holds a file."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StoreHandler) and other.store.uri == self.store.uri

    def get_type_name(self) -> str:
        return "sizzle"

    def normalize_path(self, path: str) -> str:
        return str(PurePosixPath(path))

    def get_file_info(self, paths: list[str]) -> list[fs.FileInfo]:
        return [self._info(self.normalize_path(path)) for path in paths]

    def _info(self, path: str) -> fs.FileInfo:
        if next(self.store.list(path), None):  # First, since some stores answer for a folder as for an empty file.
            return fs.FileInfo(path, fs.FileType.Directory)
        return _file_info(entry) if (entry := self.store.stat(path)) else fs.FileInfo(path, fs.FileType.NotFound)

    def get_file_info_selector(self, selector: fs.FileSelector) -> list[fs.FileInfo]:
        base, found = PurePosixPath(selector.base_dir), {}
        for entry in self.store.list(str(base)):
            found[path := PurePosixPath(entry.path)] = _file_info(entry)
            for folder in path.parents[: len(path.parts) - len(base.parts) - 1]:
                found[folder] = fs.FileInfo(str(folder), fs.FileType.Directory)
        if not found and not selector.allow_not_found:
            raise FileNotFoundError(self.store.uri_of(str(base)))
        return [found[path] for path in sorted(found) if selector.recursive or path.parent == base]

    def create_dir(self, path: str, recursive: bool) -> None:
        pass

    def delete_dir(self, path: str, missing_dir_ok: bool = True) -> None:
        self.store.delete([entry.path for entry in self.store.list(self.normalize_path(path))])

    delete_dir_contents = delete_dir

    def delete_file(self, path: str) -> None:
        self.store.delete([self.normalize_path(path)])

    def open_input_file(self, path: str) -> pa.NativeFile:
        return pa.BufferReader(self.store.read(self.normalize_path(path)))

    open_input_stream = open_input_file

    def open_output_stream(self, path: str, metadata: object) -> pa.NativeFile:
        return pa.PythonFile(_WrittenOnClose(self.store, self.normalize_path(path)), mode="w")

    def _unused(self, *_: object) -> None:
        raise NotImplementedError("Ray's checkpoints are only written, read and deleted.")

    copy_file = move = open_append_stream = delete_root_dir_contents = _unused


def _file_info(entry: Entry) -> fs.FileInfo:
    return fs.FileInfo(entry.path, fs.FileType.File, mtime=entry.modified_at, size=entry.size_bytes)


class _WrittenOnClose(io.BytesIO):
    def __init__(self, store: Store, path: str) -> None:
        self._store, self._path = store, path

    def close(self) -> None:
        if not self.closed:
            data = self.getvalue()
            super().close()
            self._store.write(self._path, data)
