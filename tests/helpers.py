"""Tiny models and data that the tests share."""

import importlib.util
import json
import os
import random
import socket
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

import hf_mrc
from hf_mrc.fusionnet.configuration_fusionnet import FUSIONS, SCORE_FUNCTIONS
from hf_mrc.vocabulary.building import build_vocabulary, count_words
from hf_mrc.vocabulary.vectors import WordVectors

ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests" / "fixtures" / "stored"
RUN_QA = ROOT / "examples" / "run_qa.py"
ARCHITECTURES = ("fusionnet", "qanet", "rnet")
Q, C, F = "Where does Mira work?", "Mira works in Tartu.", "The river froze early that year. "

PEOPLE = ("Mira", "Tom", "Ada", "Omar", "Lena", "Ravi", "Ines", "Kofi")
TOWNS = ("Tartu", "Lyon", "Porto", "Graz", "Cork", "Split", "Turku", "Ghent")

TINY = {
    "fusionnet": {"hidden_size": 8, "attention_size": 10},
    "qanet": {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 12, "num_model_blocks": 1},
    "rnet": {"hidden_size": 8, "attention_size": 6, "num_encoder_layers": 2},
}
_SHIPPED = {"match_features": True, "extra_features": True, "word_projection_size": 10, "use_characters": True}
FORMS = {  # the four kinds of network that the bundled readers are
    "fusionnet": ("fusionnet", {"cosine_attention": True, "attend_to_self": False}),
    "qanet": ("qanet", {"layer_dropout": 0.0, "distance_penalty": True}),
    "rnet": ("rnet", {"attention": "dot_product"}),
    "rnet-additive": ("rnet", {"attend_to_self": False}),
}
SWITCHES = [
    *((name, fields) for name in ARCHITECTURES for fields in ({}, _SHIPPED)),
    *(("fusionnet", {"score_function": name}) for name in SCORE_FUNCTIONS[:-1]),
    *(("fusionnet", {"fusion": name, "self_fusion": "none"}) for name in FUSIONS),
    ("fusionnet", {"self_fusion": "ordinary"}),
    ("fusionnet", {"match_features": False}),
    ("fusionnet", {"cosine_attention": True, "attend_to_self": False, "tuned_words": 9}),
    ("qanet", {"distance_penalty": True}),
    ("rnet", {"shared_encoder": False, "attend_to_self": False}),
    ("rnet", {"cosine_attention": True, "attention": "dot_product"}),
    *(("rnet", {name: False}) for name in ("use_characters", "use_gates", "use_self_matching")),
    ("rnet", {"extra_bigru": True}),
    ("rnet", {"attention": "dot_product", "residual": True}),
    ("rnet", {"attention": "dot_product", "use_gates": False}),
    *(("qanet", {name: False}) for name in ("use_convolutions", "use_self_attention", "separable_convolutions")),
]
every_switch = pytest.mark.parametrize(
    ("architecture", "fields"),
    SWITCHES,
    ids=["-".join([name, *(f"{key}={value}" for key, value in list(fields.items())[:2])]) for name, fields in SWITCHES],
)
every_architecture = pytest.mark.parametrize("architecture", ARCHITECTURES)


def shared_data(name):
    """A public data file from the folder `shared/data` beside the checkout, where there is one."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs the public data file {name}")
    return path


def toy_rows(count=48):
    """Questions that a tiny reader can learn in seconds, in six articles."""
    rng, rows = random.Random(0), []
    for index in range(count):
        people, towns = rng.sample(PEOPLE, 3), rng.sample(TOWNS, 3)
        facts = [f"{person} works in {town}." for person, town in zip(people, towns, strict=True)]
        context, asked = F * rng.randrange(3) + " ".join(facts), rng.randrange(3)
        answers = {"text": [towns[asked]], "answer_start": [context.index(towns[asked])]}
        question = f"Where does {people[asked]} work?"
        rows.append(
            {"id": f"q{index}", "title": f"t{index % 6}", "question": question, "context": context, "answers": answers}
        )
    return rows


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


@cache
def tiny_vocabulary(width=12):
    counts = count_words([Q, C, F, *PEOPLE, *TOWNS, "Who ran? Tom ran. an apple, the company Apple 's café 1990s ' \""])
    words = list(dict.fromkeys(word.lower() for word in counts))
    table = np.random.default_rng(0).normal(0, 0.4, (len(words), width)).astype(np.float32)
    return build_vocabulary(WordVectors({word: row for row, word in enumerate(words)}, table), counts, 1000)


def tiny_reader(architecture, vocabulary=None, **fields):
    """A reader whose weights are large enough for every layer to matter to its logits."""
    torch.manual_seed(0)
    fields = TINY[architecture] | {"char_embedding_size": 4, "char_hidden_size": 5} | fields
    model, tokenizer = hf_mrc.create_reader(architecture, vocabulary or tiny_vocabulary(), **fields)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "embedding" not in name:
                weight.add_(torch.randn_like(weight), alpha=0.2)
    return model.eval(), tokenizer


def tiny_form(form, **changes):
    architecture, fields = FORMS[form]
    return tiny_reader(architecture, **_SHIPPED, **fields, **changes)


@cache
def tiny_transformer(kind):
    """A random BERT with WordPiece, or a RoBERTa with byte-level BPE."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    sizes["initializer_range"] = 0.5
    if kind == "bert":
        names = {"pad_token": "[PAD]", "cls_token": "[CLS]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
        letters = [*"abcdefghijklmnopqrstuvwxyz0123456789.,?[]北京是中国的首都"]
        pieces = [
            *names.values(),
            *letters,
            *(f"##{each}" for each in letters[:36]),
            "the",
            "tar",
            "##tu",
            "mira",
            "work",
        ]
        backend = Tokenizer(models.WordPiece({piece: i for i, piece in enumerate(pieces)}, unk_token="[UNK]"))
        backend.normalizer, backend.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
        config = transformers.BertConfig(vocab_size=len(pieces), **sizes)
        inputs = ["input_ids", "token_type_ids", "attention_mask"]
    else:
        names = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>"}
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=290, special_tokens=list(names.values()), initial_alphabet=alphabet, show_progress=False
        )
        backend.train_from_iterator([Q, C, F], trainer)
        backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
        config = transformers.RobertaConfig(vocab_size=290, max_position_embeddings=514, type_vocab_size=1, **sizes)
        inputs = ["input_ids", "attention_mask"]
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, model_input_names=inputs, **names)
    return transformers.AutoModelForQuestionAnswering.from_config(config).eval(), tokenizer


def save(model, tokenizer, folder):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def python(code, *args, **options):
    """Run code in a fresh process, and return what it printed."""
    done = subprocess.run([sys.executable, "-c", code, *map(str, args)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def load_script(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def run_qa(*flags, **named):
    """Run examples/run_qa.py in this process."""
    load_script(RUN_QA).main([*map(str, flags), *run_qa_flags(**named)])


def run_qa_flags(**named):
    named = {"report_to": "none", "use_cpu": True, "disable_tqdm": True} | named
    return [text for name, value in named.items() if value is not None for text in (f"--{name}", str(value))]


LOOPBACK = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def two_process_launch():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = "-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1"
    return [sys.executable, *launch.split(), "--main_process_port", str(port)]


def prepared(files, tmp_path, data=None, parts=None, **recipe):
    """The data of a run on one file or several, and the tokenizer."""
    from hf_mrc.training import DataArguments, ModelArguments, RecipeArguments, prepare_data

    args = RecipeArguments(output_dir=str(tmp_path), do_train=True, use_cpu=True, report_to="none", **recipe)
    model, tokenizer = parts or tiny_reader("qanet")
    data_args = DataArguments(train_file=files if isinstance(files, list) else str(files), **data or {})
    return prepare_data(model, tokenizer, ModelArguments(), data_args, args), tokenizer


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))
