"""The package as it is installed, away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, C, Q

PIP = [sys.executable, "-m", "pip", "--quiet"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by pip from a git URL, so a file that git ignores is missing from it."""
    folder = tmp_path_factory.mktemp("wheel")
    source = shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "runs", "tests"))
    shutil.copy(ROOT / ".gitignore", source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "core.compression=0"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *step)
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, f"git+{source.as_uri()}")
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_is_small_and_whole_and_trains_and_answers_in_an_empty_folder(wheel, tmp_path):
    assert wheel.stat().st_size <= 50_000_000
    site, work = tmp_path / "site", tmp_path / "work"
    run(*PIP, "install", "--no-deps", "--no-compile", "--target", site, wheel)
    wanted = [path.relative_to(ROOT) for path in ROOT.glob("hf_mrc/**/*.*") if path.suffix != ".pyc"]
    assert [path for path in wanted if not (site / path).exists()] == []

    work.mkdir()
    (work / "own.csv").write_text(f"question,context,answer\n{Q},{C},Tartu\nWho ran?,Tom ran.,Tom\n")
    settings = {"PYTHONPATH": str(site), "HF_MRC_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
    there = {"cwd": work, "env": os.environ | settings}
    command = site / "bin" / "hf-mrc"
    code = "import hf_mrc, hf_mrc.recipes as r; print(hf_mrc.__file__, *r.__path__)"
    assert run(sys.executable, "-c", code, **there).split()[:2] == [
        str(site / "hf_mrc" / name) for name in ("__init__.py", "recipes")
    ]
    run(command, "train", "fine-tune", "--train_file", "own.csv", "--output_dir", "mine", **there)
    assert run(command, "answer", "--model", "mine", "-q", Q, "-c", C, **there).startswith("Tartu ")
