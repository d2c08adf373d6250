"""From a video's stored features to its row of the index. Nothing is decoded."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sizzle.errors import DamageError
from sizzle.lake.features import VideoFeatures
from sizzle.lake.kinds import KINDS
from sizzle.lake.lake import Lake
from sizzle.lake.schemas import Row
from sizzle.moments.outlining import outline_of
from sizzle.search.pictures import picture_vectors, text_side_of
from sizzle.search.segments import SCHEMA
from sizzle.search.speech import sentence_vectors
from sizzle.search.terms import terms_of
from sizzle.search.vectors import ByteVectors, Floats
from sizzle.text.sentences import find_sentences

log = logging.getLogger(__name__)
READERS = 4
BATCH_VIDEOS = 32
_KINDS = KINDS.keys() - {"audio"}


def entries_of(lake: Lake, videos: pa.Table) -> Iterator[pa.RecordBatch]:
    """A row for each of these searchable videos. One whose features are damaged is left out, with a warning."""
    if not len(videos):
        return
    text_side = text_side_of(lake) if any(videos["has_video"].to_pylist()) else None
    everyday = text_side.everyday() if text_side else None

    def entry(video: Row) -> pa.RecordBatch | None:
        try:
            return entry_of(video["key"], lake.features.read(video, _KINDS, any_words=True), everyday)
        except DamageError as error:
            log.warning("%s cannot be searched: %s", video["name"], error)
            return None

    with ThreadPoolExecutor(READERS) as pool:
        for batch in videos.to_batches(BATCH_VIDEOS):
            yield from filter(None, pool.map(entry, batch.to_pylist()))


def entry_of(key: str, features: VideoFeatures, everyday: Floats | None) -> pa.RecordBatch:
    """`everyday` is the embeddings of everyday descriptions, where the encoder has a text side."""
    sentences = find_sentences(features.words)
    texts = sentences.texts
    pictures, commonness = ByteVectors.none(), np.empty(0, np.float32)
    if (embeddings := features.visual_embeddings) is not None:
        vectors, commonness = picture_vectors(embeddings, features.clip_s, everyday)
        pictures = ByteVectors.of(vectors)
    meanings = ByteVectors.of(sentence_vectors(texts)) if texts else ByteVectors.none()
    row = {
        "key": [key],
        "picture_codes": _one_list(pictures.codes),
        "picture_steps": _one_list(pictures.steps),
        "picture_commonness": _one_list(commonness),
        "sentence_codes": _one_list(meanings.codes),
        "sentence_steps": _one_list(meanings.steps),
        "sentence_terms": [list(map(terms_of, texts))],
        "sentence_texts": [texts],
        "outline": [outline_of(features, sentences).to_bytes()],
    }
    return pa.RecordBatch.from_pydict(row, SCHEMA)


def _one_list(values: NDArray) -> pa.ListArray:
    return pa.ListArray.from_arrays([0, values.size], values.ravel())
