"""`import hf_mrc` is instant, and registers with Transformers whichever is imported first."""

import pytest
from helpers import python

pytestmark = pytest.mark.integration


def test_the_import_waits_for_no_library():
    loaded = set(python("import sys, hf_mrc; print(*sys.modules)").split())
    assert not loaded & {"torch", "transformers", "numpy", "tokenizers", "onnxruntime", "huggingface_hub"}


@pytest.mark.parametrize(
    "imports",
    [
        "import transformers, hf_mrc",
        "import hf_mrc; from transformers import pipeline",
        "import hf_mrc, importlib.util as u; assert u.find_spec('transformers').origin; import transformers.pipelines",
        "import hf_mrc, peft",
        "from hf_mrc.reader.modeling import ReaderModel",
    ],
)
def test_any_order_of_imports_registers(imports):
    code = f"""{imports}
from transformers import AutoConfig, QuestionAnsweringPipeline, pipelines
print(type(AutoConfig.for_model("qanet")).__name__, pipelines.check_task("question-answering")[0])
"""
    assert python(code).split() == ["QANetConfig", "question-answering"]
