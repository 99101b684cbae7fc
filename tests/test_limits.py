"""Input that is far too large or too deep ends in an answer or in a refusal that names the limit."""

import gzip
import os
import sys

import pytest
from helpers import C, Q, python

from hf_mrc import limits
from hf_mrc.data.examples import ExampleReader

ROW = f'{{"question": "{Q}", "context": "{C}"}}\n'.encode()
DEEP = "[" * 5000 + "]" * 5000


@pytest.mark.parametrize(
    ("limit", "name", "content"),
    [
        ("LINE_CHARACTERS", "line.jsonl", b"a" * 3_000_000),
        ("LINE_CHARACTERS", "line.csv", b"a" * 3_000_000),
        ("UNPACKED_BYTES", "packed.jsonl.gz", gzip.compress(ROW * 50_000)),
        ("QUESTION_FILE_BYTES", "binary.parquet", bytes(3_000_000)),
        ("JSON_BYTES", "list.json", b"[\n" + b",".join([ROW] * 50_000) + b"]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_question_file_past_a_limit(limit, name, content, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, limit, 2_000_000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.* limit of (2 MB|2,000,000)"):
        list(ExampleReader(tmp_path / name, "predict"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", DEEP),
        ("a.jsonl", f'{{"answers": {DEEP}}}\n' * 2),
        ("a.csv", f"question,context,answers\na,b,{DEEP}\n"),
    ],
    ids=["json", "jsonl", "csv"],
)
def test_nesting_past_the_limit(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=f"{name}.* nested more than 100 levels"):
        list(ExampleReader(tmp_path / name, "score"))


HUGE_ARGUMENTS = """
import resource, sys, warnings
resource.setrlimit(resource.RLIMIT_AS, (4_000_000_000,) * 2)
import hf_mrc
warnings.simplefilter("ignore")
question, fact = sys.argv[1:]
text = "The river froze early that year. " * 1400 + fact
for name in ("fusionnet", "qanet"):
    ask = hf_mrc.pipeline(name)
    print(ask(question, text[-20_000:], max_seq_len=10**6, batch_size=10**6)["answer"])
    print(ask([question] * 2, [text] * 2, batch_size=10**6)[0]["answer"])
print(ask(question, text, top_k=10**9)[0]["answer"])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not cap memory")
def test_huge_arguments_are_answered_within_4_gb():
    printed = python(HUGE_ARGUMENTS, Q, C, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert printed.split() == ["Tartu"] * 5
