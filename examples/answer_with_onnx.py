"""Answer from an exported reader with only onnxruntime, tokenizers and numpy installed.

    python answer_with_onnx.py FOLDER "Where does Mira work?" "Mira works in Tartu."

It reads the context in one pass, which suits a few paragraphs. `hf_mrc.OnnxReader` cuts longer texts into windows.
"""

import json
import os
import sys
from pathlib import Path

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or else importing ONNX Runtime starts its telemetry

import numpy as np
import onnxruntime
from tokenizers import Tokenizer


def answer(folder: Path, question: str, context: str) -> dict[str, object]:
    longest = json.loads((folder / "export.json").read_bytes())["answers"]["max_answer_len"]
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True  # "[SEP]" in the text is text
    tokens = tokenizer.encode(question, context)
    inputs = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
    session = onnxruntime.InferenceSession(str(folder / "model.onnx"))
    logits = np.concatenate(session.run(None, {name: np.array([ids], dtype=np.int64) for name, ids in inputs.items()}))

    # A word's start logit is on its first token and its end logit on its last. Token 0 stands for "no answer".
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    start, end = odds / odds.sum(axis=1, keepdims=True)
    in_context = np.flatnonzero([sequence == 1 for sequence in tokens.sequence_ids])
    words = np.array(tokens.word_ids)[in_context].astype(int)
    lengths = words[None, :] - words[:, None] + 1
    scores = np.outer(start[in_context], end[in_context]) * ((lengths > 0) & (lengths <= longest))
    first, last = (in_context[place] for place in np.unravel_index(scores.argmax(), scores.shape))
    begin, finish = tokens.offsets[first][0], tokens.offsets[last][1]
    return {"score": float(scores.max()), "start": begin, "end": finish, "answer": context[begin:finish]}


if __name__ == "__main__":
    if len(sys.argv) != 4 or not sys.argv[3].strip():
        sys.exit(__doc__)
    print(json.dumps(answer(Path(sys.argv[1]), sys.argv[2], sys.argv[3])))
