"""The readers' tokenizer as a Transformers class."""

from __future__ import annotations

import os
from typing import Any

from transformers import PreTrainedTokenizerFast

from hf_mrc.compat import KeepsItsStub, LoadsTokenizerFileAsItIs
from hf_mrc.format_versions import TOKENIZER_VERSION, check_format
from hf_mrc.stub import STUB_MODULE, write_stub
from hf_mrc.text.splitting import usual_spacing


class ReaderTokenizerFast(KeepsItsStub, LoadsTokenizerFileAsItIs, PreTrainedTokenizerFast):
    """Gives a known word one id and spells any other in bytes. All of its logic is in `tokenizer.json`."""

    vocab_files_names = {"tokenizer_file": "tokenizer.json"}  # noqa: RUF012
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]  # noqa: RUF012

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        check_format(kwargs.setdefault("format_version", TOKENIZER_VERSION), "tokenizer", TOKENIZER_VERSION)
        kwargs.setdefault("pad_token", "[PAD]")
        kwargs.setdefault("cls_token", "[CLS]")
        kwargs.setdefault("sep_token", "[SEP]")
        kwargs.setdefault("split_special_tokens", True)  # "[SEP]" in someone's text is text
        kwargs.setdefault("model_input_names", self.model_input_names)
        kwargs["auto_map"] = {"AutoTokenizer": [None, f"{STUB_MODULE}.{ReaderTokenizerFast.__name__}"]}
        super().__init__(*args, **kwargs)

    def decode(self, token_ids: Any, *args: Any, **kwargs: Any) -> Any:
        """Ids hold no spaces, so these are guessed. For the text as it was, slice it by the encoding's offsets."""
        decoded = super().decode(token_ids, *args, **kwargs)
        if kwargs.get("clean_up_tokenization_spaces") is False:
            return decoded
        return usual_spacing(decoded) if isinstance(decoded, str) else list(map(usual_spacing, decoded))

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        stub = write_stub(save_directory)
        return (*super().save_pretrained(save_directory, *args, **kwargs), str(stub))
