"""Which files of a folder are read."""

import os
import sys
from pathlib import Path

import pytest

from hf_mrc import Documents
from hf_mrc.documents.sources import Sources
from hf_mrc.parsing.finding import find_files, holds_private_key


def write(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")


def found(folder, **patterns):
    return [Path(path).relative_to(folder).as_posix() for path in find_files(folder, **patterns)]


@pytest.mark.parametrize("is_repository", [True, False])
def test_ignored_hidden_and_secret_files_are_left_out(is_repository, tmp_path):
    kept = ["a.md", "docs/environment.txt", "docs/keep.log"]
    write(tmp_path, [*kept, "b.log", "build/c.md", ".hidden/d.md", "~$e.docx", "node_modules/f.md"])
    write(tmp_path, ["prod.env", "docs/app.env.local", "id_rsa", "docs/server.PEM"])
    (tmp_path / ".gitignore").write_text("*.log\n!keep.log\nbuild/\n")
    if is_repository:
        (tmp_path / ".git").mkdir()
    assert found(tmp_path) == kept


def test_a_gitignore_above_the_folder_counts_only_in_a_repository(tmp_path):
    write(tmp_path, ["docs/a.md", "docs/b.txt"])
    (tmp_path / ".gitignore").write_text("*.txt\n")
    assert found(tmp_path / "docs") == ["a.md", "b.txt"]
    (tmp_path / ".git").mkdir()
    assert found(tmp_path / "docs") == ["a.md"]


def test_patterns_only_narrow_the_choice(tmp_path):
    write(tmp_path, ["a.md", "b.txt", "old/c.md", "docs/d.txt", "docs/e.md", "prod.env"])
    assert found(tmp_path, include="*.md", exclude=["old/"]) == ["a.md", "docs/e.md"]
    assert found(tmp_path, include=["docs", "*.env"]) == ["docs/d.txt", "docs/e.md"]
    assert found(tmp_path, exclude=["*.md", "!a.md", "./docs/*"]) == ["a.md", "b.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_circles_broken_links_and_names_that_are_not_utf8(tmp_path):
    odd = os.fsdecode(b"caf\xe9.txt")
    write(tmp_path, ["a.txt", odd])
    (tmp_path / "circle").symlink_to(tmp_path)
    (tmp_path / "broken").symlink_to("nowhere")
    assert found(tmp_path) == ["a.txt", "broken", odd, "circle"]


def test_a_key_is_known_by_its_content(tmp_path):
    opening = "-----BEGIN PRIVATE KEY-----"
    files = {"deploy": f"{opening}\n{'A' * 64}", "account.json": f'{{"key": "{opening}\\n{"A" * 64}"}}'}
    files["help.txt"] = f"A key starts with {opening} and must be kept safe."
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert [holds_private_key(tmp_path / name) for name in files] == [True, True, False]


def listed(sources, include=(), exclude=()):
    """The names of the files that would be read, and why each of the others would be skipped."""
    files = Sources(sources, include, exclude).list_files()
    return [file.name for file in files if file.status], {file.name: file.problem for file in files if file.problem}


def test_links_in_a_folder_are_not_followed_unless_they_are_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, ["d/sub/a.md", "d/secret.txt", "out/prod.env", "out/b.md"])
    Path("d/.gitignore").write_text("secret.txt")
    links = {"current.txt": "secret.txt", "settings.txt": "../out/prod.env", "shared": "../out", "up": ".."}
    for name, target in (links | {"again.md": "sub/a.md", "latest": "sub", "circle": "."}).items():
        Path("d", name).symlink_to(target)
    read, skipped = listed("d")
    assert read == ["d/sub/a.md"]
    assert list(skipped) == [f"d/{name}" for name in links]
    assert "name it" in skipped["d/shared"]
    assert list(listed("d", include="*.md", exclude="up/")[1]) == ["d/shared"]
    read, skipped = listed(["d", "d/current.txt", "d/shared"])
    assert read == ["d/sub/a.md", "d/current.txt", "d/shared/b.md"]
    assert list(skipped) == ["d/settings.txt", "d/up"]


@pytest.mark.parametrize("folder", ["d", "./d/", "{}/d"])
def test_a_pattern_may_start_with_the_folder(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, ["d/lease.md", "d/old/lease.md"])
    folder = folder.format(tmp_path)
    for pattern in (os.path.join(folder, "lease.md"), f"{tmp_path}/d/lease.md"):
        assert listed(folder, exclude=pattern)[0] == [str(Path(folder, "old/lease.md"))]
        assert listed(folder, include=pattern)[0] == [str(Path(folder, "lease.md"))]


def test_a_pattern_that_leaves_no_file_is_named(tmp_path):
    write(tmp_path, ["a.pdf"])
    with pytest.raises(ValueError, match=r"include 'pdf'.*'\*\.pdf'"):
        Documents(tmp_path, include="pdf")
