"""The exceptions. Each is an `Error`, and also the built-in that Python code expects."""

from __future__ import annotations


class Error(Exception):
    """Any failure that ndslab reports."""


class InvalidError(Error, ValueError):
    """An argument is wrong, or the object is closed."""


class NoFileError(Error, FileNotFoundError):
    """A file or folder is missing."""


class NoObjectError(Error, KeyError):
    """A container has no such array, group, field or attribute."""

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError would put the message in quotes


class ExistsError(Error, FileExistsError):
    """The destination exists, and `overwrite` is not set."""


class DeniedError(Error, PermissionError):
    """The file system or the store refused access."""


class BadIndexError(Error, IndexError):
    """An index does not fit the array."""


class ConvertError(Error, ValueError):
    """A value does not fit the type asked for."""


class CorruptError(Error, OSError):
    """The stored data is damaged."""


class EncryptionKeyError(Error, PermissionError):
    """The encryption key is missing or wrong."""


class UnsupportedError(Error, NotImplementedError):
    """ndslab, the format or the store cannot do this."""


class LimitError(Error, ValueError):
    """The input is beyond one of ndslab's limits."""


class OutOfMemoryError(Error, MemoryError):
    """A result does not fit in memory, or a chunk does not fit in the budget."""


class LockedError(Error, BlockingIOError):
    """Another program is writing the file."""


class ChangedError(Error, OSError):
    """Another writer changed the data first."""


class ForkError(Error, RuntimeError):
    """Something that belongs to the parent process was used after a fork."""


# By the values of ndslab_status in ndslab.h.
BY_STATUS: dict[int, type[Error]] = {
    2: InvalidError,
    3: NoFileError,
    4: NoObjectError,
    5: ExistsError,
    6: DeniedError,
    7: BadIndexError,
    8: ConvertError,
    9: CorruptError,
    10: EncryptionKeyError,
    11: UnsupportedError,
    12: LimitError,
    13: OutOfMemoryError,
    14: LockedError,
    15: ChangedError,
    17: ForkError,
}
