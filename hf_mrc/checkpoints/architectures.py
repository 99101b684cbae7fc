"""The table of architectures, which importing this registers with Transformers, and making a new reader."""

from __future__ import annotations

import difflib
import os
from typing import Any, NamedTuple

import torch
from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoTokenizer
from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

from hf_mrc.checkpoints.bundle import english_vocabulary
from hf_mrc.fusionnet.configuration_fusionnet import FusionNetConfig
from hf_mrc.fusionnet.modeling_fusionnet import FusionNetForQuestionAnswering, FusionNetModel
from hf_mrc.qanet.configuration_qanet import QANetConfig
from hf_mrc.qanet.modeling_qanet import QANetForQuestionAnswering, QANetModel
from hf_mrc.reader.configuration import ReaderConfig
from hf_mrc.reader.modeling import ReaderForQuestionAnswering, ReaderModel
from hf_mrc.reader.tokenization import ReaderTokenizerFast
from hf_mrc.rnet.configuration_rnet import RNetConfig
from hf_mrc.rnet.modeling_rnet import RNetForQuestionAnswering, RNetModel
from hf_mrc.vocabulary.building import Vocabulary


class Architecture(NamedTuple):
    config: type[ReaderConfig]
    model: type[ReaderModel]
    for_question_answering: type[ReaderForQuestionAnswering]
    citation: str | None = None


ARCHITECTURES: dict[str, Architecture] = {}
"""By `model_type`. `register_architecture` adds to it."""


def register_architecture(
    config: type[ReaderConfig], model: type[ReaderModel], head: type[ReaderForQuestionAnswering]
) -> None:
    """Make a reader of your own known to the Auto classes, `create_reader`, training and export.

    Args:
        config: A subclass of `ReaderConfig` with a `model_type` of its own.
        model: The subclass of `ReaderModel` that reads.
        head: The subclass of `ReaderForQuestionAnswering` that points.
    """
    for given, base in ((config, ReaderConfig), (model, ReaderModel), (head, ReaderForQuestionAnswering)):
        if not (isinstance(given, type) and issubclass(given, base)):
            raise TypeError(f"Expected a subclass of {base.__name__}, but got {given!r}. Give config, model and head.")
    name = config.model_type
    if not name or (ARCHITECTURES[name].citation if name in ARCHITECTURES else name in CONFIG_MAPPING_NAMES):
        raise ValueError(f"{config.__name__} has the model_type {name!r}, which is not free. Give it one of its own.")
    for each in (model, head):
        if each.config_class is not config:
            raise ValueError(f"{each.__name__} is not for this config. Set its config_class = {config.__name__}.")
    _add(Architecture(config, model, head))


def _add(classes: Architecture) -> None:
    ARCHITECTURES[classes.config.model_type] = classes
    AutoConfig.register(classes.config.model_type, classes.config, exist_ok=True)
    AutoModel.register(classes.config, classes.model, exist_ok=True)
    AutoModelForQuestionAnswering.register(classes.config, classes.for_question_answering, exist_ok=True)
    AutoTokenizer.register(classes.config, fast_tokenizer_class=ReaderTokenizerFast, exist_ok=True)


_add(Architecture(FusionNetConfig, FusionNetModel, FusionNetForQuestionAnswering, "FusionNet (Huang et al. 2018)"))
_add(Architecture(QANetConfig, QANetModel, QANetForQuestionAnswering, "QANet (Yu et al. 2018)"))
_add(Architecture(RNetConfig, RNetModel, RNetForQuestionAnswering, "R-Net (Wang et al. 2017)"))


def find_architecture(name: str, fields: dict[str, Any]) -> Architecture:
    """The architecture of this name, once it is clear that its config has all these fields."""
    if name not in ARCHITECTURES:
        raise ValueError(f"There is no architecture {name!r}. Choose one of {', '.join(ARCHITECTURES)}.")
    known = ARCHITECTURES[name].config.rules
    for field in fields:
        if field not in known:
            close = difflib.get_close_matches(field, known, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"Its fields are {', '.join(known)}."
            raise ValueError(f"{name} has no config field {field!r}. {advice}")
    return ARCHITECTURES[name]


def create_reader(
    architecture: str,
    vocabulary: Vocabulary | None = None,
    *,
    cove_file: str | os.PathLike[str] | None = None,
    **fields: Any,
) -> tuple[ReaderForQuestionAnswering, ReaderTokenizerFast]:
    """An untrained reader and its tokenizer, with the bundled English word vectors unless given others.

    Args:
        architecture: `"rnet"`, `"fusionnet"`, `"qanet"`, or the `model_type` of a registered reader.
        vocabulary: The words and their vectors.
        cove_file: Salesforce's CoVe weights, which turn FusionNet's `use_cove` on.
        **fields: The config fields that should differ from the paper's.
    """
    if cove_file is not None:
        fields.setdefault("use_cove", True)
    classes = find_architecture(architecture, fields)
    if fields.get("use_cove", False) != (cove_file is not None):
        raise ValueError("use_cove and a CoVe file go together. Give Salesforce's wmtlstm-*.pth with --cove.")
    vocabulary = vocabulary or english_vocabulary()
    for name, value in vocabulary.config_fields.items():
        if fields.setdefault(name, value) != value:
            raise ValueError(f"{name} comes from the word vectors, which make it {value!r}. Leave it unset.")

    model = classes.for_question_answering(classes.config(**fields))
    for name, table in vocabulary.tables.items():
        model.reader.embedding.lexicon.get_buffer(name).copy_(torch.from_numpy(table))
    if cove_file is not None:
        model.reader.get_submodule("cove").load(cove_file)  # type: ignore[operator]
    return model, ReaderTokenizerFast(tokenizer_object=vocabulary.tokenizer)
