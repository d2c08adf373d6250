"""Giving a listed file the id that the lake knows it by, however many links lead to it and wherever it has moved."""

import itertools
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from sizzle.ingest.discovery import SourceFile
from sizzle.lake.ids import video_id_of
from sizzle.lake.schemas import Row


def one_id_each(files: Mapping[str, SourceFile], known: Mapping[str, Row]) -> dict[str, SourceFile]:
    """`files` by `video_id`, each once. `known` holds the `uri` and `status` of the lake's videos, by the same key.

    A video keeps its id when its source moves, so another file that then takes its old place gets a new one.
    """
    kept, others = {}, []
    for video_id, file in files.items():
        if (row := known.get(video_id)) and row["uri"] == file.uri and row["status"] != "deleted":
            kept[video_id] = file
        else:
            others.append(file)
    if not others:
        return kept
    present = {row["uri"]: video_id for video_id, row in known.items() if row["status"] != "deleted"}
    kept |= {each: replace(file, video_id=each) for file in others if (each := present.get(file.uri))}
    if not (new := [file for file in others if file.uri not in present]):
        return kept
    real_folder = cache(os.path.realpath)

    def real(uri: str) -> str:
        if uri.startswith("s3://"):
            return uri
        folder, _, name = uri.rpartition("/")
        return os.path.realpath(uri) if os.path.islink(uri) else f"{real_folder(folder)}/{name}"  # noqa: PTH114 (faster)

    owners = {row["uri"]: video_id for video_id, row in known.items() if row["status"] == "deleted"}
    if any(file.store.is_local for file in new):
        owners |= {real(uri): video_id for uri, video_id in present.items()}
    for file in sorted(new, key=lambda file: (real(file.uri) != file.uri, file.uri)):  # The direct path comes first.
        video_id = owners.setdefault(real(file.uri), owners.get(file.uri) or _free_id(file.uri, known))
        kept.setdefault(video_id, replace(file, video_id=video_id))
    return kept


def _free_id(uri: str, known: Mapping[str, Row]) -> str:
    ids = (video_id_of(f"{uri}\0{number}" if number else uri) for number in itertools.count())
    return next(video_id for video_id in ids if video_id not in known)
