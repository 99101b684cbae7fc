"""A version of the code that shapes an exported graph, by which the cache knows when to export again."""

from __future__ import annotations

import ast
import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from hf_mrc.backends.onnx import import_runtime
from hf_mrc.storage import checksum

_PACKAGE = Path(__file__).parent.parent
_SHAPES_GRAPHS = (
    "exporting/**/*.py",
    "reader/**/*.py",
    "fusionnet/*.py",
    "qanet/*.py",
    "rnet/*.py",
    "backends/cutters.py",
    "backends/export_format.py",
)
_LIBRARIES = ("builtins", "torch", "transformers", "hf_mrc")


def code_version() -> str:
    """A hash of our exporting code and ONNX Runtime's version. Comments, docstrings and layout do not count."""
    return _short_hash([import_runtime().__version__, *(_syntax(file.read_bytes()) for file in _files())])


def code_checksum() -> str:
    """Like `code_version`, but quick, since it counts comments too. While it stays the same, so does the version."""
    return _short_hash([import_runtime().__version__, *(str(checksum(file)) for file in _files())])


def users_code(classes: Iterable[type]) -> list[str]:
    """The code of the files that define those of these classes that are not ours, PyTorch's or Transformers'."""
    modules = {base.__module__ for kind in classes for base in kind.__mro__}
    own = sorted(name for name in modules if name.partition(".")[0] not in _LIBRARIES)
    files = [Path(getattr(sys.modules.get(name), "__file__", None) or "") for name in own]
    return [_syntax(file.read_bytes()) for file in files if file.suffix == ".py" and file.is_file()]


def _files() -> list[Path]:
    return [file for pattern in _SHAPES_GRAPHS for file in sorted(_PACKAGE.glob(pattern))]


@cache
def _syntax(source: bytes) -> str:
    """A file's syntax tree as text, less its docstrings."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    return ast.dump(tree)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _short_hash(parts: list[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:8]
