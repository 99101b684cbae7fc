"""The files of an export's folder, and the settings in its `export.json`.

    model.onnx       the graph, from token ids to start and end logits
    tokenizer.json   the tokenizer, which loads with `tokenizers` alone
    export.json      the format's version, and the fields of `ExportSettings`

An export that ships in the package, `bundled/NAME/int8`, has no copy of what the package already holds. Its settings
name those files instead, by paths that are relative to its folder.
"""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from hf_mrc.format_versions import EXPORT_VERSION, check_format
from hf_mrc.storage import write_text

SETTINGS_FILE, MODEL_FILE, TOKENIZER_FILE = "export.json", "model.onnx", "tokenizer.json"
ANSWER_SETTINGS = ("max_answer_len", "null_score_diff_threshold", "max_seq_len")


@dataclass(frozen=True)
class ExportSettings:
    """What `export.json` holds. The defaults are for exports of earlier releases, which lack those fields."""

    model_type: str
    int8: bool
    windows: dict[str, Any]
    """The keyword arguments of the model's `WindowCutter`."""
    answers: dict[str, Any]
    """Those of `ANSWER_SETTINGS` that apply to the model."""
    row_by_row: bool = False
    """The graph gains nothing from a batch, so threads should take a row each."""
    disabled_optimizers: list[str] = field(default_factory=list)
    """ONNX Runtime's rewrites to turn off. They change int8's rounding, so each export names its own."""
    single_row: bool = False
    """This shipped graph takes [1, tokens], and has no loop over a batch's rows."""
    optimized: bool = False
    """ONNX Runtime has rewritten this shipped graph already, and need not spend time on that again."""
    tokenizer: str = TOKENIZER_FILE
    config: str | None = None
    """A shipped export's `config.json`, from which `answers` are read."""
    tables: dict[str, str] = field(default_factory=dict)
    """A shipped graph's further inputs, each with the safetensors file that holds a tensor of that name."""

    @classmethod
    def read(cls, folder: Path) -> ExportSettings:
        stored = json.loads((folder / SETTINGS_FILE).read_bytes())
        check_format(stored["format_version"], "export", EXPORT_VERSION)
        settings = cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})
        if settings.config is None:
            return settings
        config = json.loads((folder / settings.config).read_bytes())
        return replace(settings, answers={name: config[name] for name in ANSWER_SETTINGS})

    def write(self, folder: Path) -> None:
        stored = {"format_version": EXPORT_VERSION} | asdict(self)
        write_text(folder / SETTINGS_FILE, json.dumps(stored, indent=2) + "\n")


def is_export(folder: str | os.PathLike[str]) -> bool:
    return os.path.isfile(Path(folder) / SETTINGS_FILE)
