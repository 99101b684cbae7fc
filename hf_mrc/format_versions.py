"""The versions of what users store."""

CHECKPOINT_VERSION, TOKENIZER_VERSION, EXPORT_VERSION = 2, 1, 1
"""The newest formats that this release reads."""


class NewerFormatError(ValueError):
    """A later release wrote this."""


def check_format(version: object, what: str, newest: int) -> None:
    if not isinstance(version, int) or version > newest:
        raise NewerFormatError(
            f"This {what} has format version {version!r}, but this hf-mrc reads versions up to {newest}. "
            "Upgrade hf-mrc to open it."
        )
