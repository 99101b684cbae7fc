"""Write the saved fixtures of a new format version. Those of a released version never change.

Run it once with Transformers 5, which also writes the exports and the expected outputs, and once with 4.57.
"""

import json

import torch
import transformers
from helpers import ARCHITECTURES, ROOT, save, tiny_reader, tiny_vocabulary

import hf_mrc
from hf_mrc.exporting.export import export
from hf_mrc.storage import new_folder
from hf_mrc.text.layout import CHECKPOINT_VERSION

FOLDER = ROOT / "tests" / "fixtures" / f"format-{CHECKPOINT_VERSION}"
QUESTION, CONTEXT = "Where does Zyxwell WORK?", "Mira’s café froze. Zyxwell works in Tartu, 北."
FIELDS = {
    "fusionnet": {"vocabulary": tiny_vocabulary().quantized(), "hidden_size": 4, "use_characters": True},
    "qanet": {"hidden_size": 8, "embedding_convolutions": 1, "word_projection_size": 6, "match_features": True},
    "rnet": {"hidden_size": 4},
}

if __name__ == "__main__":
    major = transformers.__version__.split(".")[0]
    expected = {"question": QUESTION, "context": CONTEXT, "logits": {}}
    for name in ARCHITECTURES:
        model, tokenizer = tiny_reader(name, extra_features=True, **FIELDS[name])
        if major == "4":  # the same weights, saved by the other version
            model = type(model).from_pretrained(FOLDER / "transformers-5" / name)
        with new_folder(FOLDER / f"transformers-{major}" / name) as draft:
            save(model, tokenizer, draft)
        expected["inputs"] = dict(tokenizer(QUESTION, CONTEXT))
        expected["logits"][name] = torch.cat(
            model(**tokenizer(QUESTION, CONTEXT, return_tensors="pt")).to_tuple()
        ).tolist()
        if major == "5" and name == "fusionnet":
            export(model, tokenizer, FOLDER / "export")
            expected["export"] = hf_mrc.OnnxReader(FOLDER / "export")(QUESTION, CONTEXT, top_k=3)
    if major == "5":
        (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
