"""The small file that lets a checkpoint load with `trust_remote_code=True` and no `import hf_mrc`."""

from __future__ import annotations

import os
from pathlib import Path

from hf_mrc.storage import write_text

STUB_MODULE = "hf_mrc_classes"
# Transformers answers a missing import outside a `try` with its own advice, to install that name from PyPI.
STUB = '''"""Points Transformers at the installed hf-mrc package, which holds this model's code."""

try:
    import hf_mrc
except ModuleNotFoundError as error:
    if error.name != "hf_mrc":
        raise
    raise ImportError(
        "This model needs the hf-mrc package, which is not on PyPI: a package of that name there is someone else's. "
        "Get hf-mrc's source, and run `pip install .` in its folder."
    ) from None


def __getattr__(name):
    if name not in hf_mrc.__all__:
        raise AttributeError(name)
    return getattr(hf_mrc, name)
'''


def write_stub(folder: str | os.PathLike[str]) -> Path:
    path = Path(folder) / f"{STUB_MODULE}.py"
    write_text(path, STUB)
    return path
