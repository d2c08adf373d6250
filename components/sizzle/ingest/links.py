"""Giving a file one id, however many links lead to it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from sizzle.ingest.discovery import SourceFile


def one_id_each(files: Mapping[str, SourceFile], known_uris: Mapping[str, str]) -> dict[str, SourceFile]:
    """`files` by `video_id`, each once. One that the lake knows by another path takes the id that it has there."""
    new = [file for file in files.values() if file.video_id not in known_uris and file.store.is_local]
    if not new:
        return dict(files)
    real_folder = cache(os.path.realpath)

    def real(uri: str) -> str:
        folder, _, name = uri.rpartition("/")
        return os.path.realpath(uri) if Path(uri).is_symlink() else f"{real_folder(folder)}/{name}"

    # A listed file may have come by another path than its row has.
    uris = {video_id: files[video_id].uri if video_id in files else uri for video_id, uri in known_uris.items()}
    owners = {real(uri): video_id for video_id, uri in uris.items() if not uri.startswith("s3://")}
    kept = {video_id: file for video_id, file in files.items() if video_id in known_uris or not file.store.is_local}
    for file in sorted(new, key=lambda file: (real(file.uri) != file.uri, file.uri)):  # The direct path comes first.
        video_id = owners.setdefault(real(file.uri), file.video_id)
        kept.setdefault(video_id, replace(file, video_id=video_id))
    return kept
