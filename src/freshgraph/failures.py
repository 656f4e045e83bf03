"""Other people's exceptions as ours: which are worth a retry, and what may be said about them."""

import errno
import os
import re
from collections.abc import Iterable
from tempfile import gettempdir

from freshgraph.errors import FreshgraphError, SourceError, TransientError

# Lost connection, deadlock, lack of resources, shutdown or timeout, I/O error, lock not available.
_PASSING_STATES = ("08", "40", "53", "57", "58", "55P03", "HYT")
_PASSING_SQLITE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR")
_PASSING_CLASSES = re.compile(
    "OperationalError|Timeout|ConnectError|ConnectionError|ServiceUnavailable|BadGateway|InternalServerError"
    "|TooManyRequests|Retryable"
)
# Drivers report a refused login, and some a faulty query, as they do a server that is down.
_LASTING_CAUSES = re.compile(
    "(?i)authentication failed|incorrect username|access denied|login failed|no password|pg_hba"
    "|does not exist|no such (table|column)|unknown (column|database)|syntax error"
)
_LASTING_OS_ERRORS = (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError)
_PASSWORDS = re.compile(r"(?i)(://[^/\s:@]*:)[^\s/]+(?=@)|(\b(?:password|pwd)=)[^\s;&]+")
_NO_ROOM = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))
# DuckDB and RocksDB give the file and the cause only as text.
_FILE_IN_TEXT = re.compile(r'(?:\bfile:? \\?"?|directory \\?"|: )(/[^"\\:]+)')


def lack_of_room(error: BaseException) -> str | None:
    """The system's words for it, if that is why a write failed."""
    return next((cause for cause in _NO_ROOM if cause in str(error)), None)


def disk_failure(error: BaseException) -> TransientError:
    """Only writes to the temporary folder and to stdout fail without naming their file."""
    if not (cause := lack_of_room(error)):
        return TransientError(f"{error}. Mend that and run again; nothing already stored is lost.")
    named = getattr(error, "filename2", None) or getattr(error, "filename", None)
    place = named or next(iter(_FILE_IN_TEXT.findall(str(error))), None)
    return no_room(str(place) if place else f"The temporary folder {gettempdir()}, or stdout,", cause)


def no_room(place: str, cause: str) -> TransientError:
    elsewhere = ", or set TMPDIR to a larger disk," * (f"{gettempdir()}/freshgraph-" in place or "temporary" in place)
    return TransientError(
        f"{place} cannot be written: {cause}.\n"
        f"  Free some space there{elsewhere} and run again. Nothing already stored is lost."
    )


def failure(place: str, error: BaseException, remedy: str, secrets: Iterable[str] = ()) -> FreshgraphError:
    cause = str(error)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        cause = cause.replace(secret, "***")
    cause = " ".join(_PASSWORDS.sub(r"\1\2***", cause).split())[:600].rstrip(".")
    message = f"{place}: {type(error).__name__}: {cause}."
    if _can_pass(error):
        return TransientError(f"{message}\n  Nothing was loaded. Check that the source is up, then run again.")
    return SourceError(f"{message}\n  {remedy}")


def _can_pass(error: BaseException) -> bool:
    if name := getattr(error, "sqlite_errorname", None):
        return str(name).startswith(_PASSING_SQLITE)
    if _LASTING_CAUSES.search(str(error)):
        return False
    state = str(getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or "")
    if len(state) == 5:
        return state.startswith(_PASSING_STATES)
    status = getattr(getattr(error, "response", None), "status_code", getattr(error, "status", None))
    if isinstance(status, int):
        return status >= 500 or status in (408, 429)
    if isinstance(error, OSError):
        return not isinstance(error, _LASTING_OS_ERRORS)
    return any(_PASSING_CLASSES.search(kind.__name__) for kind in type(error).__mro__)
