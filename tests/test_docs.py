"""The manual's samples run, its links lead somewhere, and it names every config field."""

import json
import re
import shlex
import shutil

import pytest
from helpers import ROOT, every_architecture

import hf_mrc.training
from hf_mrc.checkpoints.architectures import ARCHITECTURES
from hf_mrc.checkpoints.bundle import BUNDLED, CHINESE_READER
from hf_mrc.cli.main import main

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md"), *(ROOT / "scripts").rglob("*.md")])


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(code, id=f"{page.name}-{number}")
        for page in PAGES
        for number, code in enumerate(pattern.findall(page.read_text("utf-8")))
    ]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "documents", tmp_path / "examples" / "documents")
    monkeypatch.chdir(tmp_path)
    for name in ("HAYSTACK_TELEMETRY_ENABLED", "GRADIO_ANALYTICS_ENABLED"):
        monkeypatch.setenv(name, "False")
    yield
    ARCHITECTURES.pop("plain", None)


@pytest.mark.parametrize("code", blocks("python"))
def test_a_sample_prints_what_its_comments_say(code, capsys, in_a_clone):
    for library in re.findall(r"^(?:from|import) (haystack|fastapi|gradio)\b", code, re.MULTILINE):
        pytest.importorskip(library)
    exec(code, {"__name__": __name__})
    expected = re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE)
    assert expected
    assert capsys.readouterr().out.splitlines() == expected


@pytest.mark.parametrize("session", blocks("console"))
def test_a_shown_command_prints_what_follows_it(session, capsys, in_a_clone):
    command, *expected = session.replace("\\\n", "").splitlines()
    assert main(shlex.split(command.removeprefix("$ hf-mrc"))) == 0
    assert capsys.readouterr().out.splitlines() == expected


def test_the_notebook_runs():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": ROOT / "examples"}}).execute()
    assert notebook.cells[-1].outputs[-1]["data"]["text/plain"] == "('1889', 'in 1889')"


def test_the_reference_has_every_public_name():
    text = (ROOT / "docs" / "reference.md").read_text("utf-8")
    names = [re.sub("^(FusionNet|QANet)", "RNet", name) for name in (*hf_mrc.__all__, *hf_mrc.training.__all__)]
    assert [name for name in names if f"`{name}" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)$", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@every_architecture
def test_every_config_field_is_described(architecture):
    text = "".join((ROOT / "docs" / f"{name}.md").read_text("utf-8") for name in (architecture, "readers"))
    assert [name for name in ARCHITECTURES[architecture].config.rules if f"`{name}`" not in text] == []


@every_architecture
def test_a_models_page_says_where_its_bundled_readers_depart_from_the_paper(architecture):
    section = (ROOT / "docs" / f"{architecture}.md").read_text("utf-8").partition("## Departures from the paper")[2]
    header, *rows = [line.replace("`", "").strip("| ").split(" | ") for line in re.findall(r"^\| .*", section, re.M)]
    readers = [folder.name for folder in sorted(BUNDLED.glob(f"{architecture}*")) if folder.name != CHINESE_READER]
    assert header == ["Field", "The paper", *readers]

    config_class = ARCHITECTURES[architecture].config
    configs = [config_class(), *(config_class.from_pretrained(BUNDLED / name) for name in readers)]
    fields = set(config_class.rules) - {"vocab_size", "num_vectors", "null_score_diff_threshold"}
    values = {name: [json.dumps(getattr(config, name)).strip('"') for config in configs] for name in fields}
    assert {name: cells for name, *cells in rows} == {name: row for name, row in values.items() if len(set(row)) > 1}
