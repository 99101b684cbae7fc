"""The cache of exports: made once, never stale, and emptied of what can no longer be used."""

import importlib.metadata
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import pytest
import transformers
from filelock import FileLock
from helpers import ROOT, C, Q, load_script, python, save, tiny_transformer

import hf_mrc
from hf_mrc.checkpoints import code_version, loading
from hf_mrc.pipelines import engines


@pytest.fixture(autouse=True)
def exports(tmp_path, monkeypatch):
    """A function that lists the exports in a cache of this test's own."""
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path / "cache"))
    return lambda: sorted(path.parent for path in (tmp_path / "cache").glob("exports/*/model.onnx"))


def bert(seed=0):
    model, tokenizer = tiny_transformer("bert")
    transformers.set_seed(seed)
    return type(model)(model.config).eval(), tokenizer


def answer(model, tokenizer=None, backend="onnx"):
    return hf_mrc.pipeline(model, tokenizer=tokenizer, backend=backend)(Q, C)


def in_pytorch(model, tokenizer=None):
    return pytest.approx(answer(model, tokenizer, "torch"), abs=1e-4)


def test_an_export_is_made_once_for_its_weights_and_again_if_damaged(exports):
    expected = in_pytorch(*bert())
    assert answer(*bert()) == expected
    (entry,) = exports()
    made = (entry / "model.onnx").stat().st_mtime_ns
    assert (answer(*bert()), (entry / "model.onnx").stat().st_mtime_ns) == (expected, made)
    with (entry / "model.onnx").open("r+b") as file:
        file.seek(-3000, os.SEEK_END)
        file.write(bytes(500))
    assert answer(*bert()) == expected
    assert (entry / "model.onnx").stat().st_mtime_ns > made
    assert answer(*bert(seed=1)) != expected
    assert len(exports()) == 2


def test_two_commands_export_a_transformer_at_once_and_the_next_needs_no_pytorch(exports, tmp_path):
    code = "import sys; from hf_mrc.cli.main import main; assert main() == 0; print('torch' in sys.modules)"
    command = code, "answer", "-q", Q, "-c", C, "--model", save(*bert(), tmp_path / "bert"), "--backend", "int8"
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: python(*command), range(2))
    assert first == second
    assert len(exports()) == 1
    assert python(*command) == first.replace("True", "False") != first


def test_new_weights_of_the_same_size_and_date_replace_the_export(exports, tmp_path):
    folder, weights = save(*bert(), tmp_path / "bert"), tmp_path / "bert" / "model.safetensors"
    first, old, before = answer(folder), exports(), weights.stat()
    weights.write_bytes((tmp_path / save(*bert(seed=1), tmp_path / "other") / weights.name).read_bytes())
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert answer(folder) == in_pytorch(folder) != first
    assert len(exports()) == 1
    assert exports() != old


def test_a_hub_model_is_loaded_again_only_after_a_new_commit(tmp_path, monkeypatch):
    commits, loaded, load = [save(*bert(), tmp_path / "aaa")], [], loading.load_checkpoint
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda name, file: f"{commits[-1]}/{file}")
    monkeypatch.setattr(loading, "load_checkpoint", lambda name: loaded.append(name) or load(commits[-1]))
    first = answer("someone/bert")
    assert (answer("someone/bert"), len(loaded)) == (first, 1)
    commits.append(save(*bert(seed=1), tmp_path / "bbb"))
    assert answer("someone/bert") == in_pytorch(*bert(seed=1)) != first


def test_a_change_to_a_users_own_class_makes_a_new_export(tmp_path, monkeypatch):
    def with_factor(factor):
        (tmp_path / "own.py").write_text(f"""
import transformers
class OwnForQuestionAnswering(transformers.BertForQuestionAnswering):
    def forward(self, input_ids, attention_mask, token_type_ids, return_dict):
        output = super().forward(input_ids, attention_mask, token_type_ids, return_dict=True)
        output.start_logits = output.start_logits * {factor}
        return output
""")
        module = load_script(tmp_path / "own.py")
        monkeypatch.setitem(sys.modules, "own", module)
        transformers.set_seed(0)
        return module.OwnForQuestionAnswering(tiny_transformer("bert")[0].config).eval(), tiny_transformer("bert")[1]

    assert answer(*with_factor(1)) != answer(*with_factor(-10)) == in_pytorch(*with_factor(-10))


def test_a_comment_in_our_code_keeps_an_export_and_a_statement_replaces_it(exports, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "hf_mrc" / "reader", tmp_path / "package" / "reader")
    monkeypatch.setattr(code_version, "_PACKAGE", tmp_path / "package")
    folder, layers = save(*bert(), tmp_path / "bert"), tmp_path / "package" / "reader" / "layers.py"
    expected, first = answer(folder), exports()
    layers.write_text("# A comment.\n" + layers.read_text().replace('"""', '"""Reworded. ', 1))
    with monkeypatch.context() as patch:
        patch.delattr(loading, "load_checkpoint")
        assert (answer(folder), exports()) == (expected, first)
    layers.write_text(layers.read_text() + "SIZE = 2\n")
    assert answer(folder) == expected
    assert len(exports()) == 1
    assert exports() != first


def test_a_new_export_removes_those_that_are_orphaned_or_long_unused_and_nothing_else(exports, tmp_path):
    answer(save(*bert(), tmp_path / "kept"))
    (kept,) = exports()
    answer(save(*bert(seed=1), tmp_path / "deleted"))
    answer(*bert(seed=2))
    own = shutil.copytree(kept, kept.with_name("my-own-export"))
    shutil.copytree(kept, kept.with_name("bert-int8-0123456789abcdef"))  # as the last release named it
    shutil.rmtree(tmp_path / "deleted")
    for entry in exports():
        os.utime(entry, (0, 0))
    before = set(exports())
    answer(*bert(seed=3))
    assert before & set(exports()) == {kept, own}


def test_a_cache_that_cannot_be_written_costs_only_time_and_says_so(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path / "file" / "cache"))
    folder = save(*bert(), tmp_path / "bert")
    with pytest.warns(UserWarning, match="cache cannot be written.*Set HF_MRC_CACHE"):
        assert answer(folder) == in_pytorch(folder)


def test_onnx_runtime_may_be_installed_under_another_name(monkeypatch):
    """`onnxruntime-gpu` gives the same module, and no distribution called `onnxruntime`."""
    find = importlib.metadata.Distribution.from_name
    renamed = staticmethod(lambda name: find("no-such-distribution" if name == "onnxruntime" else name))
    monkeypatch.setattr(importlib.metadata.Distribution, "from_name", renamed)
    assert answer(*bert()) == in_pytorch(*bert())


def test_an_export_that_another_process_removes_once_it_is_found_is_made_again(exports, tmp_path, monkeypatch):
    folder, open_export = save(*bert(), tmp_path / "bert"), engines.open_export
    expected, doomed = answer(folder), exports()

    def remove_and_open(*arguments):
        if doomed:
            shutil.rmtree(doomed.pop())
        return open_export(*arguments)

    monkeypatch.setattr(engines, "open_export", remove_and_open)
    assert answer(folder) == expected
    assert (doomed, len(exports())) == ([], 1)


def test_an_export_that_other_code_is_making_is_not_removed(exports):
    answer(*bert())
    (first,) = exports()
    unfinished = shutil.copytree(first, first.with_name("bert-int8-01234567-0123456789abcdef"))
    with FileLock(f"{unfinished}.lock"):
        answer(*bert(seed=1))
    assert unfinished in exports()
    answer(*bert(seed=2))
    assert unfinished not in exports()
