"""Which files `Documents` reads, what it says of the others, and where it can be used."""

import io
import multiprocessing
import os
import pickle
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hf_mrc import Documents
from hf_mrc.cli.main import main
from hf_mrc.documents import indexing, loading, workers
from hf_mrc.parsing import reading
from hf_mrc.parsing.blocks import Block, Content
from hf_mrc.parsing.source_map import Segment

RENT = "The rent is 900 pounds a month."
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8
FRENCH = "Le café de la gare est fermé le dimanche, et l'hôtel à côté ouvre très tôt en été. " * 5


@pytest.fixture(params=["in memory", "saved"])
def folder(request, tmp_path, monkeypatch):
    """The working directory, which is empty. Each test runs with either kind of index."""
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(indexing, "WORTH_SAVING", 1 if request.param == "saved" else 10**9)
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir(tmp_path / "docs")
    return tmp_path / "docs"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def sources(documents):
    return [passage.source for passage in documents.passages()]


def with_warnings(*args, **kwargs):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        documents = Documents(*args, **kwargs)
    return documents, [str(warning.message) for warning in caught]


def test_patterns_choose_among_a_folders_files_and_not_among_named_ones(folder):
    write({name: f"This is {name}." for name in ("a.md", "b.txt", "drafts/c.md", "final/d.md")})
    assert sources(Documents(".", include="*.md")) == ["a.md", "drafts/c.md", "final/d.md"]
    assert sources(Documents(".", include=["*.md"], exclude=["drafts/"])) == ["a.md", "final/d.md"]
    assert sources(Documents(["b.txt", "final"], include="*.md")) == ["b.txt", "final/d.md"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sources": ".", "include": [3]}, "include must be a pattern"),
        ({"sources": ".", "exclude": ""}, "exclude must be a pattern"),
        ({"sources": {"a": RENT}, "include": "*.md"}, "With a mapping"),
        ({"sources": {"a": 3}}, "must be text"),
        ({"sources": 3}, "must be the path"),
        ({"sources": "Some text\nof two lines"}, "is not a path"),
        ({"sources": "."}, "There is no text to read"),
    ],
)
def test_bad_arguments_are_explained(arguments, message, folder):
    with pytest.raises(ValueError, match=message):
        Documents(**arguments)


def test_a_missing_file_is_an_error_even_among_others(folder):
    write({"a.txt": RENT})
    with pytest.raises(FileNotFoundError, match=r"no file b\.txt"):
        Documents(["a.txt", "b.txt"])


def test_secrets_in_a_project_are_neither_quoted_nor_saved_unless_named(folder, capsys):
    key = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{'hunter2' * 10}\n-----END OPENSSH PRIVATE KEY-----\n"
    secret = "The database password is hunter2."
    write(
        {".git/HEAD": "", ".gitignore": "private/\nprod.env\n", "README.md": "The database password is in the vault."}
    )
    write({"prod.env": secret, "test.env": secret, "private/notes.md": secret, "node_modules/a/README.md": secret})
    write({"id_rsa": key, "deploy": key})
    for _ in range(2):
        assert main(["answer", "-q", "What is the database password?", ".", "--top-k", "9", "--json"]) == 0
        printed = capsys.readouterr()
        assert "vault" in printed.out
        assert "hunter2" not in printed.out + printed.err
    assert not any(b"hunter2" in path.read_bytes() for path in folder.parent.glob("cache/indexes/*/store*"))
    assert sources(Documents(".")) == ["README.md"]
    assert sources(Documents([".", "prod.env", "deploy"])) == ["README.md", "deploy", "prod.env"]


def test_links_and_identical_passages_count_once(folder):
    write({"a/lease.txt": RENT, "b/lease.txt": RENT})
    Path("c.txt").symlink_to("a/lease.txt")
    os.link("a/lease.txt", "d.txt")
    assert sources(Documents([".", "a/lease.txt"])) == ["a/lease.txt"]
    assert Documents(["b", "a"]).search("rent")[0].source == "b/lease.txt"
    assert Documents(["a", "b"]).search("rent")[0].source == "a/lease.txt"


def test_skipped_files_take_one_line_without_escape_codes(folder):
    write({"lease.txt": RENT, "\x1b[2Ja.png": PICTURE, "b.png": PICTURE, "empty.txt": " \n"})
    Path("link").symlink_to("nowhere")
    os.mkfifo("pipe")
    for _ in range(2):
        documents, [summary] = with_warnings(".")
        assert summary.isprintable()
        assert "5 files" in summary
        assert list(documents.skipped) == ["\x1b[2Ja.png", "b.png", "empty.txt", "link", "pipe"]
        assert documents.skipped["empty.txt"] == "empty.txt is empty."
        assert repr(documents) == "<Documents: 1 read, 5 skipped>"


def test_the_flags(folder, capsys):
    write(
        {"lease.txt": RENT, "old.txt": "The rent is 700 pounds.", "a.png": PICTURE, "b.png": PICTURE, "c.jpg": PICTURE}
    )
    flags = ["--include", "*.txt", "--include", "*.png", "--exclude", "old.*", "--no-cache", "--list-skipped"]
    assert main(["answer", "-q", "How much is the rent?", ".", "--top-k", "5", *flags]) == 0
    printed = capsys.readouterr()
    assert "900" in printed.out
    assert "700" not in printed.out
    assert [line.split()[:3] for line in printed.err.splitlines()] == [
        ["hf-mrc:", "skipped:", name] for name in ("a.png", "b.png")
    ]
    assert not (folder.parent / "cache" / "indexes").exists()


def test_a_file_that_fails_halfway_gives_nothing_and_an_unread_part_is_reported(folder, monkeypatch):
    def blocks(path):
        yield from (Block([Segment(f"{RENT} {path.name}" * 30, 0, 1)]) for _ in range(5))
        if path.name == "half.txt":
            raise ValueError(f"{path} is damaged.")

    monkeypatch.setattr(reading, "read_file", lambda path, _: Content(RENT, blocks(path), unread="Page 2 is a scan."))
    write({"half.txt": RENT, "scan.txt": RENT})
    documents, _ = with_warnings(".")
    assert set(sources(documents)) == {"scan.txt"}
    assert documents.skipped == {"half.txt": "half.txt is damaged.", "scan.txt": "scan.txt: Page 2 is a scan."}
    with pytest.raises(ValueError, match=r"^half\.txt is damaged\.$"):
        Documents("half.txt")


def test_standard_input(folder, monkeypatch):
    write({"a.txt": "The deposit is 1,200 pounds."})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(RENT.encode())))
    assert sources(Documents(["a.txt", "-"])) == ["a.txt", "-"]
    with pytest.raises(ValueError, match="Standard input is empty"):
        Documents("-")


def halls(count=30):
    write({f"{number:02}.txt": f"Hall h{number} opened in {1900 + number}." for number in range(count)})
    return Documents(".")


def finds_hall(documents, number):
    return documents.search(f"When did hall h{number} open?")[0].source == f"{number:02}.txt"


def test_a_pickled_copy_needs_no_files(folder):
    documents = halls()
    data = pickle.dumps(documents)
    for path in folder.iterdir():
        path.unlink()
    copy = pickle.loads(data)
    assert (list(copy.passages()), repr(copy)) == (list(documents.passages()), repr(documents))
    assert finds_hall(copy, 7)


def test_several_threads_search_at_once(folder):
    documents = halls()
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda number: finds_hall(documents, number % 30), range(120)))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_searches_and_reads(folder):
    held = [halls()]

    def child():
        found = finds_hall(held.pop(), 3) and finds_hall(halls(31), 30)
        os._exit(0 if found else 1)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == 0
    assert finds_hall(held[0], 4)


def test_workers_give_the_same_passages_notes_and_warnings(folder, monkeypatch):
    write({f"{number}.md": f"# Hall {number}\n\n{RENT}" for number in range(9)})
    write({"a.png": PICTURE, "french.txt": FRENCH.encode("cp1252")})
    alone, expected = with_warnings(".", cache=False)
    assert expected[0].startswith("french.txt is not UTF-8")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(loading, "_WORK_FOR_A_WORKER", 1)
    monkeypatch.setattr(reading, "read_file", None)  # so this process cannot read them itself
    documents, messages = with_warnings(".")
    assert (list(documents.passages()), documents.skipped, messages) == (
        list(alone.passages()),
        alone.skipped,
        expected,
    )


def test_what_a_worker_fails_at_is_done_here(monkeypatch):
    results = workers.map_in_processes(int, ["1", "2", "three"], [10**9] * 3, 2)
    assert [next(results), next(results)] == [1, 2]
    with pytest.raises(ValueError, match="three"):
        next(results)
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert list(workers.map_in_processes(int, ["1", "2", "3"], [1] * 3, 2)) == [1, 2, 3]


def test_workers_run_neither_the_script_again_nor_code_in_the_working_directory(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "pickle.py").write_text("open('was-run', 'w')")
    (tmp_path / "script.py").write_text(
        "import os\n"
        "from hf_mrc.documents.workers import map_in_processes\n"
        "print(os.getpid() not in map_in_processes(eval, ['__import__(\"os\").getpid()'] * 4, [1] * 4, 2))\n"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(workers.__file__).parents[2])}
    run = subprocess.run([sys.executable, "../script.py"], cwd=tmp_path / "docs", env=environment, capture_output=True)
    assert (run.stdout, run.stderr) == (b"True\n", b"")
    assert not (tmp_path / "docs" / "was-run").exists()
