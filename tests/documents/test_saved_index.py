"""The saved index gives what reading the files afresh gives, whatever happens to them or to it."""

import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hf_mrc import Documents
from hf_mrc.cli.main import main
from hf_mrc.documents import index_cache, indexing, loading, sources, updating
from hf_mrc.documents.entries import Entry
from hf_mrc.documents.loading import Notes
from hf_mrc.documents.search import make_query
from hf_mrc.documents.store import Store
from hf_mrc.parsing import reading

WORDS = "rent deposit garden boiler window parking notice landlord tenant repair kitchen roof key alarm bin".split()  # noqa: SIM905
QUESTIONS = ["Who repairs the boiler?", "Where is the key to the garden?", "What is code7?"]


def note(number, edition=0):
    chance = random.Random(f"{number} {edition}")
    return (
        f"# Flat {number}\n\nIts code{number} is secret{number}x{edition}. {' '.join(chance.choices(WORDS, k=20))}.\n"
    )


@pytest.fixture(autouse=True)
def docs(tmp_path, monkeypatch):
    """Sixty small files in ./docs, which count as slow to read and as long unchanged."""
    monkeypatch.setenv("HF_MRC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(indexing, "WORTH_SAVING", 20_000)
    monkeypatch.setattr(sources, "_FINE_TICK", -1)
    monkeypatch.setattr(sources, "_COARSE_TICK", -1)
    monkeypatch.chdir(tmp_path)
    Path("docs").mkdir()
    for number in range(60):
        Path(f"docs/{number:02}.md").write_text(note(number))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The cache cannot be written")
        yield Path("docs")


@pytest.fixture
def read(monkeypatch):
    """The names of the files that have been read."""
    names, load_file = [], loading.load_file
    monkeypatch.setattr(
        loading, "load_file", lambda file, encoding: names.append(Path(file.path).name) or load_file(file, encoding)
    )
    return names


def indexes():
    return [path for path in Path("cache/indexes").glob("*") if path.is_dir()]


def is_kept(text):
    return any(text.encode() in path.read_bytes() for path in Path("cache").rglob("*") if path.is_file())


def deny(*_):
    raise PermissionError(13, "Permission denied")


def results(documents):
    return [documents.search(question, 3) for question in QUESTIONS], list(documents.passages()), documents.skipped


def assert_is_current(documents):
    assert results(documents) == results(Documents("docs", cache=False))


def test_only_new_and_changed_files_are_read_again(docs, read):
    Documents("docs")
    assert len(read) == 60
    read.clear()
    Documents("docs")
    assert read == []
    (docs / "07.md").write_text(note(7, edition=10))
    (docs / "08.md").unlink()
    (docs / "new.md").write_text(note(99))
    documents = Documents("docs")
    assert read == ["07.md", "new.md"]
    assert_is_current(documents)


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_changes_gives_what_a_fresh_reading_gives(seed, docs):
    chance = random.Random(seed)
    for step in range(10, 18):
        path = chance.choice(sorted(docs.rglob("*.md")))
        change = chance.choice(["edit", "delete", "rename", "copy"])
        if change == "edit":
            path.write_text(note(chance.randrange(60), step))
        elif change == "delete":
            path.unlink()
        elif change == "rename":
            path.rename(docs / f"renamed-{step}.md")
        else:
            (docs / str(step)).mkdir()
            shutil.copy(path, docs / str(step))
        saved, fresh = Documents("docs").index, Documents("docs", cache=False).index
        assert list(saved.entries()) == list(fresh.entries())
        terms = make_query(fresh, QUESTIONS[step % 3]).terms.tolist()
        assert saved.postings.frequencies(terms) == fresh.postings.frequencies(terms)
        scores = [index.postings.search(terms, 100) for index in (saved, fresh)]
        assert scores[0] == pytest.approx(scores[1], rel=0.002)


def test_a_change_that_keeps_the_size_and_the_time_is_seen(docs):
    Documents("docs")
    path, before = docs / "07.md", (docs / "07.md").stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text(note(7).replace("secret7x0", "secret7x1"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "secret7x1" in Documents("docs").search("code7")[0].text


def test_a_file_that_was_read_in_the_tick_of_its_last_change_is_read_again(docs, read, monkeypatch):
    with monkeypatch.context() as slow_clock:
        slow_clock.setattr(sources, "_FINE_TICK", 10**12)
        slow_clock.setattr(sources, "_COARSE_TICK", 10**12)
        Documents("docs")
    Documents("docs")
    Documents("docs")
    assert len(read) == 2 * 60


def test_other_code_or_another_encoding_replaces_the_index(read, monkeypatch):
    Documents("docs")
    Documents("docs", encoding="cp1252")
    monkeypatch.setattr(index_cache, "code_version", lambda: "newer")
    Documents("docs", encoding="cp1252")
    assert (len(read), len(indexes())) == (3 * 60, 1)


def test_the_version_covers_the_libraries_that_parse(monkeypatch):
    asked, version = [], index_cache.code_version()
    monkeypatch.setattr(index_cache, "_installation", asked.append)
    assert index_cache.code_version.__wrapped__() != version
    assert {"chardet", "pypdfium2", "Stemmer", "tantivy"} <= set(asked)


def test_results_and_notes_name_files_as_this_call_spelled_them(docs, read, monkeypatch):
    (docs / "empty.md").touch()
    for spelling, prefix in [("docs", "docs/"), (docs.absolute(), f"{docs.absolute()}/"), ("./docs/", "docs/")]:
        with pytest.warns(UserWarning, match=f"^Skipped: {prefix}empty.md is empty"):
            assert Documents(spelling).search("code7")[0].source == f"{prefix}07.md"
    assert len(read) == 61


def test_only_the_owner_can_read_it():
    umask = os.umask(0)
    try:
        Documents("docs")
    finally:
        os.umask(umask)
    [folder] = indexes()
    assert {path.stat().st_mode & 0o777 for path in (folder, *folder.rglob("*"))} == {0o600, 0o700}
    assert json.loads((folder / "sources.json").read_text()) == [str(Path("docs").resolve())]


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize("how", ["deleted", "changed", "excluded", "ignored", "unreadable"])
def test_a_files_text_goes_from_the_cache(how, docs, monkeypatch):
    Documents("docs")
    assert is_kept("secret7x0")
    if how == "deleted":
        (docs / "07.md").unlink()
    elif how == "changed":
        (docs / "07.md").write_text("Nothing.")
    elif how == "ignored":
        (docs / ".gitignore").write_text("07.md")
    elif how == "unreadable":
        (docs / "07.md").write_text(note(7) + "\n")
        monkeypatch.setattr(reading, "read_file", deny)
    documents = Documents("docs", exclude=["07.md"] if how == "excluded" else [])
    assert not is_kept("secret7x0")
    assert is_kept("secret8x0")
    assert "docs/07.md" not in [passage.source for passage in documents.search("code7") if "code7" in passage.text]


def test_a_file_that_could_not_be_opened_is_tried_again(docs, monkeypatch):
    read_file = reading.read_file
    with monkeypatch.context() as failing:
        failing.setattr(reading, "read_file", lambda path, _: deny() if path.stem == "07" else read_file(path))
        with pytest.warns(UserWarning, match=r"docs/07.md cannot be opened \(Permission denied"):
            Documents("docs")
        with pytest.raises(PermissionError):
            Documents("docs/07.md")
    assert_is_current(Documents("docs"))


def test_no_copy_of_an_erased_row_stays_in_the_store():
    chance, store = random.Random(0), Store(Path("store"), writable=True)
    for number in range(3000):
        entry = Entry(number, b"s", b"t", b"u", b"<%04d>" % number * chance.choice([5, 20, 60, 150, 300, 900]))
        store.add(number, True, [entry] * chance.randint(1, 3), Notes())
    files = store.files()
    for _ in range(3):
        for number in chance.sample(sorted(files), 700):
            store.erase(files.pop(number))
        store.commit()
        assert set(map(int, re.findall(rb"<(\d{4})>", Path("store").read_bytes()))) == set(files)
        store.compact()


def test_nothing_is_kept_of_a_small_collection_or_without_the_cache(docs):
    Documents("docs", cache=False)
    Documents("docs/07.md")
    assert not Path("cache").exists()
    Documents("docs")
    for path in sorted(docs.iterdir())[3:]:
        path.unlink()
    Documents("docs")
    assert indexes() == []


def test_an_index_goes_when_its_sources_do_or_it_is_long_unused(docs):
    for name in ("gone", "unused"):
        shutil.copytree(docs, name)
        Documents(name)
    long_ago = time.time() - 31 * 24 * 3600
    for folder in indexes():
        if "unused" in Path(json.loads((folder / "sources.json").read_text())[0]).name:
            os.utime(folder / "sources.json", (long_ago, long_ago))
    shutil.rmtree("gone")
    Documents("docs/07.md")
    assert indexes() == []


def test_a_list_of_files_that_gains_and_loses_one_keeps_its_index(docs, read):
    Documents(sorted(docs.iterdir()))
    (docs / "07.md").unlink()
    (docs / "new.md").write_text(note(99))
    Documents(sorted(docs.iterdir()))
    assert (read[60:], len(indexes()), is_kept("secret7x0")) == (["new.md"], 1, False)


def test_a_cache_within_the_folder_is_not_read(docs, monkeypatch):
    monkeypatch.setenv("HF_MRC_CACHE", "docs/cache")
    Documents("docs")
    assert repr(Documents("docs")) == "<Documents: 60 read, 0 skipped>"


def test_an_unwritable_cache_gives_a_warning_and_the_same_results():
    Path("cache").write_text("A file, where a folder should be.")
    with pytest.warns(UserWarning, match="The cache cannot be written"):
        documents = Documents("docs")
    assert_is_current(documents)


def damage(path, how, chance):
    data = bytearray(path.read_bytes())
    if how == "deleted":
        return path.unlink()
    if how == "cut":
        del data[len(data) // 2 :]
    elif data:
        for _ in range(1 if how == "one byte" else len(data) // 200 + 1):
            data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    return path.write_bytes(data)


@pytest.mark.parametrize("how", ["deleted", "cut", "one byte", "many bytes"])
def test_damage_to_any_file_costs_only_time(how, docs):
    chance = random.Random(0)
    ours = ["sources.json", "store.sqlite", "catalog.npy", "summaries.bin"]
    for pattern in [*ours, "meta.json", ".managed.json", "*.idx", "*.term"]:
        Documents("docs")
        damage(next(indexes()[0].rglob(pattern)), how, chance)
        assert_is_current(Documents("docs"))
        damage(next(indexes()[0].rglob(pattern), indexes()[0] / "store.sqlite"), how, chance)
        (docs / "07.md").write_text(note(7, len(pattern)))
        assert_is_current(Documents("docs"))


def test_text_that_is_damaged_while_the_index_is_open_is_never_quoted():
    documents, store = Documents("docs"), indexes()[0] / "store.sqlite"
    store.write_bytes(store.read_bytes().replace(b"secret7x0", b"secret7x9"))
    assert "secret7x0" in documents.search("code7")[0].text
    assert not is_kept("secret7x9")


def test_an_open_index_outlives_the_emptying_of_tantivys_files():
    documents = Documents("docs")
    time.sleep(1)  # Tantivy ends its opening on a thread of its own, and no file may be cut short while it is read
    for path in indexes()[0].glob("search/*"):
        path.write_bytes(b"")
    assert_is_current(documents)


def test_an_open_index_outlives_the_emptying_of_its_summaries():
    documents = Documents("docs")
    next(indexes()[0].rglob("summaries.bin")).write_bytes(b"")
    assert_is_current(documents)


def test_of_two_copies_the_first_file_is_cited_whichever_was_read_last(docs):
    for name in ("bb", "aa"):
        (docs / f"{name}.md").write_text(note(77))
        documents = Documents("docs")
    assert documents.search("code77")[0].source == "docs/aa.md"


def test_an_update_leaves_the_summaries_that_a_search_is_reading(docs):
    documents = Documents("docs")
    keys = [entry.key for _, entry in documents.index.entries()]
    before = documents.index.summaries(keys)
    (docs / "07.md").write_text(note(7, edition=10))
    Documents("docs")
    assert documents.index.summaries(keys) == before


def test_a_full_disk_gives_a_warning_and_keeps_nothing(monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr(Store, "add", full)
    with pytest.warns(UserWarning, match="disk is full"):
        documents = Documents("docs")
    assert indexes() == []
    assert_is_current(documents)


def test_an_open_index_outlives_an_update_and_a_clearing_by_others(docs):
    documents = Documents("docs")
    (docs / "07.md").write_text(note(7, edition=10))
    Documents("docs")
    assert "secret7x10" in documents.search("code7")[0].text
    assert main(["cache", "--clear"]) == 0
    assert indexes() == []
    with ThreadPoolExecutor(1) as pool:  # a new thread has to open the store
        pool.submit(assert_is_current, documents).result()


def test_clearing_waits_for_an_update():
    Documents("docs")
    with ThreadPoolExecutor(1) as pool:
        with index_cache.locked(indexes()[0]):
            clearing = pool.submit(main, ["cache", "--clear"])
            time.sleep(0.5)
            assert indexes()
        assert clearing.result() == 0
    assert indexes() == []


def test_two_views_of_one_folder_stop_undoing_each_other(read):
    views = {"code7": Documents("docs", exclude="1*"), "code17": Documents("docs", exclude="0*")}
    for turn in range(6):
        read.clear()
        for code, documents in views.items():
            assert any(f"{code} " in passage.text for passage in documents.passages())
        assert turn < 4 or read == []


def start(code=""):
    program = f"""
import os
from hf_mrc import Documents
from hf_mrc.documents import indexing, postings, sources, store, updating
indexing.WORTH_SAVING, updating._SECONDS_BETWEEN_COMMITS, sources._FINE_TICK, sources._COARSE_TICK = 1, -1, -1, -1
def kill_after(owner, name, calls):
    method, left = getattr(owner, name), iter(range(calls - 1, -1, -1))
    setattr(owner, name, lambda *args: (method(*args), next(left) or os._exit(9))[0])
{code}
print(Documents("docs").search("code7")[0].source)
"""
    environment = os.environ | {"PYTHONPATH": str(Path(updating.__file__).parents[2])}
    return subprocess.Popen([sys.executable, "-W", "error", "-c", program], env=environment, stdout=subprocess.PIPE)


def test_two_processes_build_it_at_once(read):
    processes = [start(), start()]
    assert [process.communicate()[0] for process in processes] == [b"docs/07.md\n"] * 2
    documents = Documents("docs")
    assert read == []
    assert_is_current(documents)


def test_a_kill_loses_only_what_was_being_done(docs, read):
    def is_killed(arguments):
        with start(f"kill_after({arguments})") as process:
            return process.wait() == 9

    assert is_killed("store.Store, 'add', 41")
    documents = Documents("docs")
    assert len(read) == 20
    assert_is_current(documents)
    for number, arguments in enumerate(["store.Store, 'erase', 1", "postings.Postings, 'update', 1"]):
        (docs / f"0{number}.md").write_text(note(number, edition=10))
        assert is_killed(arguments)
        assert_is_current(Documents("docs"))
        assert not is_kept(f"secret{number}x0")
