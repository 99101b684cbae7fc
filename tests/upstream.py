"""Transformers' own common tests, taken from the source package of the installed version. None of it is kept here."""

import importlib
import subprocess
import sys
import tarfile
import tempfile
import types
from pathlib import Path
from unittest import mock

import pytest
import transformers
from filelock import FileLock

PACKAGE = "transformers_tests"
FOLDER = Path(sys.prefix) / "share" / f"transformers-{transformers.__version__}-tests"
WANTED = ("test_modeling_common.py", "test_configuration_common.py")
# The source package ships only the top of `tests/`, so what those two import from below it gets an empty stand-in.
STAND_INS = {
    "exporters.test_export": {"ExportTesterMixin": type("ExportTesterMixin", (), {})},
    "generation.test_utils": {"GenerationTesterMixin": type("GenerationTesterMixin", (), {})},
    "utils.test_configuration_utils": {"config_common_kwargs": {}},
}


def common_tests():
    """`ModelTesterMixin` and `ConfigTester`."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / "lock"):
        if not all((FOLDER / name).exists() for name in WANTED):
            download()
    (FOLDER / "__init__.py").touch()
    sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    sys.modules[PACKAGE].__path__ = [str(FOLDER)]
    for name, contents in STAND_INS.items():
        for module in (name.partition(".")[0], name):
            sys.modules[f"{PACKAGE}.{module}"] = types.ModuleType(f"{PACKAGE}.{module}")
        vars(sys.modules[f"{PACKAGE}.{name}"]).update(contents)
    with mock.patch.object(pytest.mark, "_config", None):  # its marks are declared in its own project, not in ours
        models, configs = (importlib.import_module(f"{PACKAGE}.{Path(name).stem}") for name in WANTED)
    return models.ModelTesterMixin, configs.ConfigTester


def download():
    with tempfile.TemporaryDirectory() as folder:
        wanted = f"transformers=={transformers.__version__}"
        command = ["download", "-q", "--no-deps", "--no-binary", "transformers", "--dest", folder, wanted]
        subprocess.run([sys.executable, "-m", "pip", *command], check=True, capture_output=True)
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
            for name in WANTED:
                member = next(each for each in archive.getnames() if each.endswith(f"/tests/{name}"))
                (FOLDER / name).write_bytes(archive.extractfile(member).read())
