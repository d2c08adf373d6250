"""Errors that a user can fix. They are shown without a traceback, so each message says what to do."""


class SizzleError(Exception):
    """The run cannot go on."""

    exit_code = 1


class UsageError(SizzleError):
    """A wrong command, setting or input file."""

    exit_code = 2


class LakeBusyError(SizzleError):
    """Another run holds the lake."""

    exit_code = 4


class StorageError(SizzleError):
    """A source or the lake could not be read or written."""


class UnavailableError(StorageError):
    """A file cannot be read now but may be later: it is archived or still changing, or its store is away."""


class OutageError(UnavailableError):
    """A store did not answer for as long as it was asked."""


class ConflictError(StorageError):
    """A conditional write found that someone else wrote first."""


class DamageError(SizzleError):
    """A file of the lake is lost or cannot be read, and can be made again."""

    @classmethod
    def of(cls, uri: str, state: str = "is damaged") -> "DamageError":
        return cls(f"{uri} {state}. `sizzle run SOURCE --lake LAKE --retry-failed` rebuilds it.")


class MediaError(SizzleError):
    """A file is itself bad, so reading it again would not help."""
