"""Hashing listed files while a run is planned, to tell whether the lake has met their content before."""

from sizzle.errors import OutageError, StorageError
from sizzle.ingest.discovery import SourceFile
from sizzle.lake.ids import content_id_of

READERS = 8


def hash_of(file: SourceFile) -> str | None:
    """None if it cannot be read now. An outage is raised, since each further file would wait as long in vain."""
    try:
        with file.open() as stream:
            whole = content_id_of(stream)
        file.require_unchanged()
    except OutageError:
        raise
    except (StorageError, FileNotFoundError):
        return None
    return whole
