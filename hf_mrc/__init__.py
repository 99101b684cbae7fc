"""R-Net, FusionNet and QANet for Hugging Face Transformers. Importing this package registers them."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from hf_mrc.registration import register_when_imported

__version__ = "0.3.0"

if TYPE_CHECKING:
    from hf_mrc.checkpoints.architectures import create_reader as create_reader
    from hf_mrc.checkpoints.architectures import register_architecture as register_architecture
    from hf_mrc.checkpoints.bundle import pretrained as pretrained
    from hf_mrc.data.metric import SquadMetric as SquadMetric
    from hf_mrc.documents.collection import Documents as Documents
    from hf_mrc.explaining.page import explain as explain
    from hf_mrc.fusionnet.configuration_fusionnet import FusionNetConfig as FusionNetConfig
    from hf_mrc.fusionnet.modeling_fusionnet import FusionNetForQuestionAnswering as FusionNetForQuestionAnswering
    from hf_mrc.fusionnet.modeling_fusionnet import FusionNetModel as FusionNetModel
    from hf_mrc.pipelines.factory import pipeline as pipeline
    from hf_mrc.pipelines.onnx_reader import OnnxReader as OnnxReader
    from hf_mrc.pipelines.question_answering import QuestionAnsweringPipeline as QuestionAnsweringPipeline
    from hf_mrc.qanet.configuration_qanet import QANetConfig as QANetConfig
    from hf_mrc.qanet.modeling_qanet import QANetForQuestionAnswering as QANetForQuestionAnswering
    from hf_mrc.qanet.modeling_qanet import QANetModel as QANetModel
    from hf_mrc.reader.tokenization import ReaderTokenizerFast as ReaderTokenizerFast
    from hf_mrc.rnet.configuration_rnet import RNetConfig as RNetConfig
    from hf_mrc.rnet.modeling_rnet import RNetForQuestionAnswering as RNetForQuestionAnswering
    from hf_mrc.rnet.modeling_rnet import RNetModel as RNetModel

# Names load on first use, so that each heavy library is imported only by those who need it.
_MODULES = {
    "Documents": "documents.collection",
    "OnnxReader": "pipelines.onnx_reader",
    "QuestionAnsweringPipeline": "pipelines.question_answering",
    "ReaderTokenizerFast": "reader.tokenization",
    "SquadMetric": "data.metric",
    "create_reader": "checkpoints.architectures",
    "explain": "explaining.page",
    "pipeline": "pipelines.factory",
    "pretrained": "checkpoints.bundle",
    "register_architecture": "checkpoints.architectures",
}
for _name in ("FusionNet", "QANet", "RNet"):
    _folder = _name.lower()
    _MODULES[f"{_name}Config"] = f"{_folder}.configuration_{_folder}"
    _MODULES[f"{_name}Model"] = _MODULES[f"{_name}ForQuestionAnswering"] = f"{_folder}.modeling_{_folder}"
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hf_mrc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"hf_mrc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


register_when_imported()
