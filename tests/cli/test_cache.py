"""`hf-mrc cache`."""

import json
from pathlib import Path

import pytest
from helpers import save, tiny_transformer

import hf_mrc
from hf_mrc.cli.main import main
from hf_mrc.storage import temporary_name

HEX = "0123456789abcdef0123"
OURS = {
    f"indexes/{HEX}/sources.json": json.dumps(["/home/mira/\x1b[2Jnotes"]),
    f"indexes/{HEX}/text/part.store": "x" * 2_500_000,
    f"indexes/{HEX}.lock": "",
    f"tables/{HEX}/checksums.json": "{}",
    f"generators/{HEX}/checksums.json": "{}",
    f"teachers/{HEX}.sqlite": "logits",
    f"outputs/{HEX}.sha256": "checksum",
}
THEIRS = {
    "thesis.txt": "text",
    "indexes/library/catalogue.txt": "text",
    "indexes/citations/sources.json": '{"Smith": 2019}',
    "exports/.sales.csv.0123abcd.partial": "text",
    "exports/sales.csv": "text",
    "exports/my-reader/export.json": "{}",
    "exports/link-to-site.json": "{}",
    "pretrained/my-reader/hf_mrc_classes.py": "text",
    f"tables/{HEX[::-1]}/rows.csv": "text",
    "teachers/staff.sqlite": "text",
}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A cache with an entry of each kind, in a folder that holds other things too."""
    root = tmp_path / "shared"
    monkeypatch.setenv("HF_MRC_CACHE", str(root))
    for name, text in (OURS | THEIRS).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    hf_mrc.pretrained("fusionnet-zh")
    hf_mrc.pipeline(save(*tiny_transformer("bert"), tmp_path / "bert"), backend="onnx")
    return root


def files_in(root):
    return {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}


def test_it_lists_our_entries_with_their_sizes_and_sources(cache, capsys, tmp_path):
    before = files_in(cache)
    assert main(["cache"]) == 0
    *lines, total = capsys.readouterr().out.splitlines()
    kinds = [Path(line.split()[2]).parent.name for line in lines]
    assert kinds == ["indexes", "exports", "pretrained", "tables", "teachers", "generators", "outputs"]
    assert lines[0].strip() == f"2.5 MB  indexes/{HEX} (/home/mira/\ufffd[2Jnotes)"
    assert lines[1].endswith(f"({tmp_path / 'bert'})")
    assert total.startswith("7 entries, ")
    assert files_in(cache) == before


def test_it_clears_one_kind_or_all_and_only_what_is_ours(cache):
    before = files_in(cache)
    assert main(["cache", "--clear", "indexes"]) == 0
    assert before - files_in(cache) == {name for name in OURS if name.startswith("indexes")}
    assert main(["cache", "--clear"]) == 0
    assert files_in(cache) == set(THEIRS)


@pytest.mark.parametrize("name", ["notes.txt", "config.json", "tuned/model.safetensors"])
def test_a_checkpoint_folder_with_the_users_work_is_kept(name, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path))
    changed, untouched = (Path(hf_mrc.pretrained(reader)) for reader in ("fusionnet-zh", "qanet"))
    (changed / name).parent.mkdir(exist_ok=True)
    (changed / name).write_text("mine")
    before = files_in(changed)
    assert main(["cache", "--clear"]) == 0
    kept, removed = capsys.readouterr().out.splitlines()
    assert kept.startswith(f"Kept {changed}")
    assert removed.startswith("Removed 1 entry")
    assert (files_in(changed), untouched.exists()) == (before, False)


def test_what_a_killed_export_left_is_listed_and_cleared(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path))
    left = temporary_name(tmp_path / "exports" / f"bert-int8-{HEX[:8]}-{HEX[:16]}")
    left.mkdir(parents=True)
    (left / "model.onnx").write_bytes(bytes(300_000))
    assert main(["cache"]) == 0
    assert f"0.3 MB  exports/{left.name} (unfinished)" in capsys.readouterr().out
    assert main(["cache", "--clear", "exports"]) == 0
    assert not left.exists()


def test_a_missing_cache_is_empty_and_stays_missing(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path / "none"))
    assert main(["cache"]) == main(["cache", "--clear"]) == 0
    assert capsys.readouterr().out.count("0 entries, 0.0 MB") == 2
    assert not (tmp_path / "none").exists()
