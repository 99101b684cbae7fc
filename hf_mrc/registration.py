"""Registering the readers with Transformers as soon as it is imported, so that `import hf_mrc` need not import it.

This is a post-import hook. The one in `wrapt` is slow to import, and would fire inside our own half-imported modules.
"""

from __future__ import annotations

import importlib
import importlib.util
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_this_thread = threading.local()


def register_when_imported() -> None:
    """Register now if Transformers is already imported, and otherwise when it is."""
    if sys.modules.get("transformers"):
        _register()
    else:
        sys.meta_path.insert(0, _FINDER)


def _register() -> None:
    with suppress(ValueError):
        sys.meta_path.remove(_FINDER)
    if importlib.util.find_spec("torch"):
        importlib.import_module("hf_mrc.checkpoints.architectures")
        importlib.import_module("hf_mrc.pipelines.task").register_task()


class _Finder:
    """Gives Transformers and our own modules a `_Loader`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "transformers" and not name.startswith("hf_mrc."):
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if spec.loader is not None:
                    spec.loader = _Loader(spec)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Runs a module with its own loader, and then registers if that has imported Transformers.

    Registration imports our models. So if one of our modules is what imports Transformers, it must finish first.
    """

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        is_nested = getattr(_this_thread, "is_importing", False)
        _this_thread.is_importing = True
        try:
            self._loader.exec_module(module)  # type: ignore[union-attr]
        finally:
            _this_thread.is_importing = is_nested
        if not is_nested and sys.modules.get("transformers"):
            _register()


_FINDER = _Finder()
