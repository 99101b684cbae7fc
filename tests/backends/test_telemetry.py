import re

import pytest
from helpers import ROOT, STORED, C, Q, python

EXPORT = STORED / "format-1" / "export"
# It stops the program just before ONNX Runtime loads, so that a failing test starts no telemetry either.
WATCHER = """
import os, runpy, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)

class Watcher:
    def find_spec(self, name, path, target=None):
        if name.startswith("onnxruntime."):
            print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
            os._exit(0)

sys.meta_path.insert(0, Watcher())
sys.argv = sys.argv[1:]
"""
RUN_COMMAND = "runpy.run_module('hf_mrc', run_name='__main__')"
RUN_SCRIPT = "runpy.run_path(sys.argv[0], run_name='__main__')"


def test_telemetry_is_off_before_an_export_loads_the_runtime(tiny_folders, tmp_path):
    arguments = "hf-mrc", "export", tiny_folders["fusionnet"], tmp_path / "export", "--int8"
    assert python(WATCHER + RUN_COMMAND, *arguments).strip() == "1"


@pytest.mark.parametrize(
    ("run", "arguments"),
    [
        (RUN_COMMAND, ["hf-mrc", "answer", "--model", EXPORT, "-q", Q, "-c", C]),
        (RUN_SCRIPT, [ROOT / "examples" / "answer_with_onnx.py", EXPORT, Q, C]),
    ],
    ids=["command", "example"],
)
def test_telemetry_is_off_before_an_answer_loads_the_runtime(run, arguments):
    assert python(WATCHER + run, *arguments).strip() == "1"


def test_one_module_imports_the_runtime():
    importing = re.compile(r"^\s*(import|from) onnxruntime", re.MULTILINE)
    files = [file for file in (ROOT / "hf_mrc").rglob("*.py") if importing.search(file.read_text(encoding="utf-8"))]
    assert files == [ROOT / "hf_mrc" / "backends" / "onnx.py"]
