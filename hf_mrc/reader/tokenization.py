"""The readers' tokenizer as a Transformers class."""

from __future__ import annotations

import os
from typing import Any

from transformers import PreTrainedTokenizerFast

from hf_mrc.stub import STUB_MODULE, KeepsItsStub, write_stub
from hf_mrc.text.layout import FORMAT_VERSION, check_format


class ReaderTokenizerFast(KeepsItsStub, PreTrainedTokenizerFast):
    """Gives a known word one id and spells any other in bytes. All of its logic is in `tokenizer.json`."""

    vocab_files_names = {"tokenizer_file": "tokenizer.json"}  # noqa: RUF012
    model_input_names = ["input_ids", "token_type_ids", "attention_mask"]  # noqa: RUF012

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        check_format(kwargs.setdefault("format_version", FORMAT_VERSION), "tokenizer")
        kwargs.setdefault("pad_token", "[PAD]")
        kwargs.setdefault("cls_token", "[CLS]")
        kwargs.setdefault("sep_token", "[SEP]")
        kwargs.setdefault("split_special_tokens", True)  # "[SEP]" in someone's text is text
        kwargs.setdefault("model_input_names", self.model_input_names)
        kwargs["auto_map"] = {"AutoTokenizer": [None, f"{STUB_MODULE}.{ReaderTokenizerFast.__name__}"]}
        super().__init__(*args, **kwargs)

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        # `tokenizer.json` brings its added tokens with it. Transformers would parse it a second time to list them.
        kwargs.setdefault("added_tokens_decoder", {})
        return super().from_pretrained(*args, **kwargs)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        """Have Transformers 5 load `tokenizer.json` as it is. It would otherwise rebuild a plain BPE from it."""
        return kwargs

    @classmethod
    def _patch_mistral_regex(cls, tokenizer: Any, *args: Any, **kwargs: Any) -> Any:
        """Transformers suspects any large vocabulary of being Mistral's, and warns or asks the Hub."""
        return tokenizer

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Any:
        stub = write_stub(save_directory)
        return (*super().save_pretrained(save_directory, *args, **kwargs), str(stub))
