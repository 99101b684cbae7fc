"""What is shown to someone at a terminal: their own text as text, and a failure as one line."""

from __future__ import annotations

import errno
import re

EXPECTED_ERRORS = (ValueError, OSError, ImportError, FloatingPointError, MemoryError)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FIXES = {
    errno.ENOSPC: "Free some space there, or choose another place.",
    errno.EDQUOT: "Free some space there, or choose another place.",
    errno.EFBIG: "Choose a place that takes larger files.",
}


def one_line(text: str) -> str:
    """The text without line breaks, or control codes that a terminal would obey."""
    return _CONTROL.sub("\ufffd", re.sub(r"\s+", " ", text))


def describe(error: BaseException) -> str:
    """The cause and the fix. Our own errors have both already."""
    if isinstance(error, MemoryError):
        return "There is not enough memory. Give less at once, or lower the batch size or the window's length."
    if isinstance(error, OSError) and error.strerror:
        fix = _FIXES.get(error.errno or 0, "Check the path and its permissions.")
        return f"{error.filename or 'a file'}: {error.strerror}. {fix}"
    return str(error)
