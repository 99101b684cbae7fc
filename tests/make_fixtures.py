"""Write the saved fixtures of a new checkpoint format. Those of a released version never change.

Run it once with Transformers 5, which also writes the expected outputs, and once with 4.57.
"""

import json

import torch
import transformers
from helpers import ARCHITECTURES, STORED, save, tiny_reader, tiny_vocabulary

from hf_mrc.format_versions import CHECKPOINT_VERSION
from hf_mrc.storage import new_folder

FOLDER = STORED / f"format-{CHECKPOINT_VERSION}"
QUESTION, CONTEXT = "Where does Zyxwell WORK?", "Mira’s café froze. Zyxwell works in Tartu, 北."
_REMEDIES = {"cosine_attention": True, "attend_to_self": False, "tuned_words": 30}
FIELDS = {  # between them, every field that is new in this version
    "fusionnet": {"vocabulary": tiny_vocabulary().quantized(), "hidden_size": 4, **_REMEDIES},
    "qanet": {"hidden_size": 8, "num_attention_heads": 4, "distance_penalty": True, "replaced_vectors": True},
    "rnet": {"hidden_size": 4, "attention": "dot_product", "shared_encoder": False, **_REMEDIES},
}

if __name__ == "__main__":
    major = transformers.__version__.split(".")[0]
    expected = {"question": QUESTION, "context": CONTEXT, "logits": {}}
    for name in ARCHITECTURES:
        model, tokenizer = tiny_reader(name, extra_features=True, **FIELDS[name])
        if model.config.tuned_words:  # the offsets start at zero
            torch.nn.init.normal_(model.reader.embedding.tuned.weight[1:])
        if major == "4":  # the same weights, saved by the other version
            model = type(model).from_pretrained(FOLDER / "transformers-5" / name)
        with new_folder(FOLDER / f"transformers-{major}" / name) as draft:
            save(model, tokenizer, draft)
        expected["inputs"] = dict(tokenizer(QUESTION, CONTEXT))
        expected["logits"][name] = torch.cat(
            model(**tokenizer(QUESTION, CONTEXT, return_tensors="pt")).to_tuple()
        ).tolist()
    if major == "5":
        (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")
