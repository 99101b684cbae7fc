import io
import json
import shutil
import subprocess
import sys

import pytest
from helpers import (
    STORED,
    C,
    F,
    Q,
    every_architecture,
    python,
    read_json,
    save,
    tiny_transformer,
    toy_rows,
    write_jsonl,
)
from safetensors.torch import load_file, save_file

import hf_mrc
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.cli.main import main

EXPORT = STORED / "format-1" / "export"


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in a scratch folder, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*argv, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        try:
            status = main([str(each) for each in argv])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "argv", [["--help"], ["--version"], ["answer", "--help"], ["answer", "-q", Q, "-c", C, "--model", EXPORT]]
)
def test_what_needs_no_pytorch_does_not_wait_for_it(argv):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import hf_mrc.__main__"
    *output, modules = python(code, *argv).splitlines()
    assert output
    assert not {"torch", "transformers", "datasets"} & set(modules.split())


def test_answering_from_text_and_from_standard_input(cli):
    status, out, err = cli("answer", "--question", Q, "--context", F + "\n" + C + " " + F)
    assert (status, err) == (0, "")
    assert out.startswith("Tartu  (score 0.")
    assert out.endswith(", line 2)\n    Mira works in [Tartu].\n")
    piped = cli("answer", "-q", Q, stdin=F + "\n" + C + " " + F)[1]
    assert piped.split("score")[0] + piped.split(",")[1] == out.split("score")[0] + out.split(",")[1]


@pytest.mark.parametrize("way", ["--context", "stdin"])
def test_the_marked_words_are_the_ones_found_and_a_cut_sentence_says_so(way, cli):
    def shown(question, text):
        out = cli("answer", "-q", question, stdin=text) if way == "stdin" else cli("answer", "-q", question, way, text)
        return out[1].splitlines()[1].strip()

    twice = "Tom left Tartu in May, but Mira works in Tartu to this day."
    assert shown(Q, twice) == "Tom left Tartu in May, but Mira works in [Tartu] to this day."
    long = shown(Q, "It rained and " * 75 + "Mira works in Tartu" + " and it rained" * 75 + ".")
    assert (long[0], long[-1]) == ("…", "…")


def test_chinese_text_gets_the_chinese_reader(cli):
    asked = "answer", "-q", "故宫位于哪里？", "-c", "故宫位于北京市中心，始建于1406年。"
    assert cli(*asked) == cli(*asked, "--model", "fusionnet-zh")
    assert cli(*asked)[1].endswith("故宫位于[北京市中心]，始建于1406年。\n")


def test_each_question_gets_its_own_reader_and_the_answers_are_pythons(cli):
    questions, context = [Q, "故宫位于哪里？"], f"故宫位于北京市中心，始建于1406年。\n\n{C}"
    out = cli("answer", "-q", questions[0], "-q", questions[1], "-c", context, "--json")[1]
    found = [json.loads(line) for line in out.splitlines()]
    assert [each["answer"] for each in found] == ["Tartu", "北京市中心"]
    assert [each["score"] for each in found] == [each["score"] for each in hf_mrc.pipeline()(questions, context)]


def test_no_answer_wins_only_if_no_file_has_one(cli, tmp_path):
    (tmp_path / "a.txt").write_text(F * 3)
    (tmp_path / "b.txt").write_text(C)
    assert cli("answer", "-q", Q, "a.txt", "--allow-no-answer")[1].startswith("No answer")
    assert cli("answer", "-q", Q, "a.txt", "b.txt", "--allow-no-answer")[1].startswith("Tartu")


def test_question_after_question(cli):
    _, out, _ = cli("answer", "--interactive", "--json", "-c", C, stdin=f"{Q}\n\nWho works in Tartu?\n")
    assert [json.loads(line)["answer"] for line in out.splitlines()] == ["Tartu", "Mira"]


def test_a_files_control_codes_do_not_reach_the_terminal(cli):
    _, out, _ = cli("answer", "-q", Q, "-c", "Mira works in Tartu \x1b]0;title\x07", "--model", EXPORT)
    assert "title" in out
    assert not {"\x1b", "\x07"} & set(out)


def test_predict_and_evaluate_agree(cli, toy_file, tiny_folders, tmp_path):
    model = ("--model", tiny_folders["rnet"])
    assert cli("predict", toy_file, "--output", "new/answers.json", *model)[0] == 0
    ask = hf_mrc.QuestionAnsweringPipeline(*load_checkpoint(tiny_folders["rnet"]))
    assert read_json(tmp_path / "new" / "answers.json") == {row["id"]: ask(row)["answer"] for row in toy_rows()}
    scores = json.loads(cli("evaluate", toy_file, "--predictions", "new/answers.json", "--json")[1])
    assert list(scores) == ["exact_match", "f1", "total"]
    assert scores == json.loads(cli("evaluate", toy_file, "--json", *model)[1])


@pytest.mark.parametrize("command", [["predict", "asked.csv"], ["explain", "-q", Q, "-c", C]], ids=lambda argv: argv[0])
@pytest.mark.parametrize(
    "other", [f"question,context,answer\n{Q},{C},Tartu\n", '{"0": "Tartu"}', "<!DOCTYPE html>\n<h1>My page</h1>"]
)
def test_a_command_replaces_only_its_own_output_unless_told_to(command, other, cli, tmp_path, tiny_folders):
    (tmp_path / "asked.csv").write_text(f"question,context\n{Q},{C}\n")
    output, argv = tmp_path / "out", [*command, "-o", "out", "--model", tiny_folders["qanet"]]
    output.write_text(other)
    status, _, err = cli(*argv)
    assert (status, output.read_text(), "--overwrite" in err) == (1, other, True)
    assert cli(*argv, "--overwrite")[0] == 0
    assert output.read_text("utf-8") != other
    assert cli(*argv)[0] == 0


def test_predict_keeps_answers_to_other_questions_and_corrected_ones(cli, tmp_path):
    for name, question in (("a.csv", Q), ("b.csv", "Who works in Tartu?")):
        (tmp_path / name).write_text(f"id,question,context\n1,{question},{C}\n")
    output = tmp_path / "p.json"
    assert cli("predict", "a.csv", "-o", output)[0] == 0
    status, _, err = cli("predict", "b.csv", "-o", output)
    assert (status, read_json(output), "--overwrite" in err) == (1, {"1": "Tartu"}, True)
    output.write_text(output.read_text().replace("Tartu", "in Tartu"))
    status, _, err = cli("predict", "a.csv", "-o", output)
    assert (status, read_json(output), "--overwrite" in err) == (1, {"1": "in Tartu"}, True)


def test_a_row_in_an_unknown_script_is_named_or_skipped(cli, tmp_path):
    rows = [{"id": "en", "question": Q}, {"id": "ru", "question": "Где работает Мира?"}]
    file = write_jsonl(tmp_path / "rows.jsonl", [row | {"context": C, "answer": "Tartu"} for row in rows])
    status, _, err = cli("predict", file, "-o", "p.json")
    assert (status, "id ru" in err, "--skip-bad-rows" in err) == (1, True, True)
    status, _, err = cli("predict", file, "-o", "p.json", "--skip-bad-rows")
    assert (status, "id ru" in err, read_json(tmp_path / "p.json")) == (0, True, {"en": "Tartu"})
    assert json.loads(cli("evaluate", file, "--json", "--skip-bad-rows")[1])["total"] == 1
    assert json.loads(cli("evaluate", file, "--json", "--model", "fusionnet")[1])["total"] == 2


def test_a_threshold_without_an_assistant_is_refused_before_any_file_is_read(cli):
    status, _, err = cli("answer", "-q", Q, "missing.pdf", "--assistant-confidence-threshold", 0.5)
    assert (status, "needs an assistant_model" in err) == (1, True)


def test_predict_can_be_told_whether_to_abstain(cli, tmp_path):
    rows = [{"id": "a", "context": F * 3, "answer": ""}, {"id": "b", "context": C, "answer": "Tartu"}]
    write_jsonl(tmp_path / "rows.jsonl", [row | {"question": Q} for row in rows])

    def predicted(*flags):
        assert cli("predict", "rows.jsonl", "-o", "answers.json", *flags)[0] == 0
        return read_json(tmp_path / "answers.json")["a"]

    assert predicted() == predicted("--allow-no-answer") == ""
    assert predicted("--always-answer") == predicted("--null-score-diff-threshold", 100) != ""


def with_closed(descriptor, *argv, **options):
    command = ["sh", "-c", f'exec "$@" {descriptor}>&-', "sh", sys.executable, "-m", "hf_mrc", *map(str, argv)]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize(("descriptor", "text", "message"), [(0, [], "is empty"), (1, ["-c", C], "output is closed")])
def test_a_closed_input_or_output_gets_one_line(descriptor, text, message):
    done = with_closed(descriptor, "answer", "-q", Q, *text, "--model", EXPORT)
    assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (1, 1, True)


def test_with_standard_error_closed_warnings_stay_out_of_the_json():
    argv = "answer", "-q", "why " * 99, "-c", C, "--json", "--model", EXPORT
    assert "warning" in with_closed(3, *argv).stderr
    assert json.loads(with_closed(2, *argv).stdout)["sentence"] == C


def test_evaluate_reports_missing_predictions_and_unanswerable_questions(cli, tmp_path):
    rows = [
        {"id": key, "question": Q, "context": C, "answer": answer} for key, answer in enumerate(["Tartu", "", "Mira"])
    ]
    write_jsonl(tmp_path / "rows.jsonl", rows)
    (tmp_path / "answers.json").write_text('{"0": "in Tartu", "1": ""}')
    _, out, err = cli("evaluate", "rows.jsonl", "-p", "answers.json")
    assert out.splitlines() == [
        "Exact match 33.33, F1 55.56, on 3 questions",
        "  2 with an answer: 0.00, 33.33",
        "  1 without one: 100.00, 100.00",
    ]
    assert "1 questions have no prediction" in err


@pytest.mark.integration
@every_architecture
def test_init_for_another_language_with_switches(architecture, cli, tmp_path):
    write_jsonl(tmp_path / "ru.jsonl", [{"question": "Где работает Мира?", "context": "Мира работает в Тарту."}])
    fields = ["--set", "hidden_size=8", "use_characters=False", "--set", "vector_size=6"]
    assert cli("init", architecture, "new", "--train-file", "ru.jsonl", *fields)[0] == 0
    model, tokenizer = load_checkpoint("new")
    assert (model.config.hidden_size, model.config.use_characters, model.config.vector_storage) == (8, False, "learned")
    assert len(tokenizer.tokenize("МИРА работает")) == 2
    assert cli("answer", "-q", "Где?", "-c", "В Тарту.", "--model", "new")[0] == 0


@every_architecture
def test_init_starts_from_a_trained_reader_but_keeps_its_own_words(architecture, cli, tmp_path):
    (tmp_path / "vectors.txt").write_text("мира" + " 2" * 300 + "\n", encoding="utf-8")
    flags = ["--vectors", "vectors.txt", "--start-from", architecture, "--set", "max_answer_len=40"]
    status, _, err = cli("init", architecture, "new", *flags)
    assert (status, "100.0% of the weights" in err) == (0, True)
    (model, tokenizer), (trained, _) = load_checkpoint("new"), load_checkpoint(architecture)
    assert (model.config.hidden_size, model.config.max_answer_len) == (trained.config.hidden_size, 40)
    assert all(each.equal(trained.get_parameter(name)) for name, each in model.named_parameters())
    assert len(tokenizer.tokenize("мира")) == 1
    assert model.reader.embedding.lexicon.vectors[-1].eq(2).all()


def test_init_leaves_behind_what_a_reader_learned_of_its_own_words_and_data(cli, tmp_path):
    model, tokenizer = hf_mrc.create_reader("fusionnet", hidden_size=4, attention_size=4, tuned_words=2)
    model.config.null_score_diff_threshold = -4.5
    model.reader.embedding.tuned.weight.data.fill_(1)
    model.save_pretrained(tmp_path / "donor"), tokenizer.save_pretrained(tmp_path / "donor")
    (tmp_path / "vectors.txt").write_text("мира" + " 2" * 300 + "\n", encoding="utf-8")
    flags = ["--vectors", "vectors.txt", "--start-from", "donor", "--set", "tuned_words=2"]
    assert cli("init", "fusionnet", "new", *flags)[0] == 0
    new = load_checkpoint("new")[0]
    assert not new.reader.embedding.tuned.weight.any()
    assert new.config.null_score_diff_threshold == 0


def test_init_copies_the_weights_that_fit_vectors_of_another_width(cli, tmp_path):
    (tmp_path / "vectors.txt").write_text("mira 1 2 3\ntartu 4 5 7\n")
    status, _, err = cli("init", "fusionnet", "new", "--vectors", "vectors.txt", "--start-from", "fusionnet")
    assert status == 0
    assert 90 < float(err.split("%")[0].split()[-1]) < 100
    new, trained = (dict(load_checkpoint(name)[0].named_parameters()) for name in ("new", "fusionnet"))
    assert [name for name in new if not new[name].equal(trained[name])] == ["reader.embedding.projection.weight"]


def test_init_with_a_file_of_vectors_then_export(cli, tmp_path):
    (tmp_path / "vectors.txt").write_text("mira 1 2 3\ntartu 4 5 7\n")
    assert cli("init", "qanet", "new", "--vectors", "vectors.txt", "--quantize", "--set", "num_model_blocks=1")[0] == 0
    assert cli("export", "new", "exported")[0] == 0
    found = [json.loads(cli("answer", "-q", Q, "-c", C, "--json", "--model", name)[1]) for name in ("new", "exported")]
    assert found[0] == pytest.approx(found[1], abs=1e-4)
    assert read_json(tmp_path / "new" / "config.json")["vector_storage"] == "quantized"


@pytest.fixture
def mistakes(tmp_path, tiny_folders, toy_file):
    for name in ("damaged", "newer", "partial", "no-tokenizer"):
        shutil.copytree(tiny_folders["qanet"], tmp_path / name)
    (tmp_path / "damaged" / "model.safetensors").write_bytes(b"half")
    (tmp_path / "no-tokenizer" / "tokenizer.json").unlink()
    config = read_json(tmp_path / "newer" / "config.json")
    (tmp_path / "newer" / "config.json").write_text(json.dumps(config | {"format_version": 7}))
    weights = load_file(tmp_path / "partial" / "model.safetensors")
    del weights["start.weight"]
    save_file(weights, tmp_path / "partial" / "model.safetensors", {"format": "pt"})
    save(*tiny_transformer("bert"), tmp_path / "bert")
    shutil.copy(toy_file, tmp_path / "toy.jsonl")
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8)
    (tmp_path / "list.json").write_text("[]")
    (tmp_path / "other.json").write_text('{"x": "y"}')


@pytest.mark.usefixtures("mistakes")
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required: COMMAND"),
        ("answer -c text", "Give --question"),
        ("answer -q Who missing.txt", "There is no file missing.txt"),
        ("answer -q Who photo.png", "photo.png is not a text file"),
        ("predict damaged -o answers.json", "damaged is a folder"),
        ("answer -q Who", "is empty"),
        ("answer -q Who -c Tom ran", "put quotes round"),
        ("answer -q Где -c Тарту", "No bundled reader knows"),
        ("answer -i", "give the text as files"),
        ("answer -q Who -c Tom --top-k 0", "at least 1"),
        ("answer -q Who -c Tom --model no/such/model", "not a bundled reader (fusionnet, "),
        ("train fine-tune --model_name_or_path no/such/model --output_dir new", "not a bundled reader (fusionnet, "),
        ("answer -q Who -c Tom --model .", "not a checkpoint"),
        ("answer -q Who -c Tom --model damaged", "damaged or incomplete"),
        ("answer -q Who -c Tom --model no-tokenizer", "damaged or incomplete"),
        ("answer -q Who -c Tom --model partial", "such as start.weight"),
        ("answer -q Who -c Tom --model newer", "Upgrade hf-mrc"),
        ("predict toy.jsonl -o toy.jsonl", "also the input"),
        ("predict toy.jsonl -o toy.jsonl/answers.json", "cannot be written"),
        ("evaluate toy.jsonl -p list.json", "must be one JSON object"),
        ("evaluate toy.jsonl -p other.json", "none of the ids"),
        ("init bidaf new", "Choose one of fusionnet, qanet, rnet"),
        ("init rnet damaged", "already exists"),
        ("init rnet new --set hiden_size=3", "Did you mean hidden_size"),
        ("init rnet new --set hidden_size=big", "must be an integer"),
        ("init rnet new --set vector_size=50", "comes from the word vectors"),
        ("init rnet new --vectors missing.txt", "There is no file"),
        ("init fusionnet new --set use_cove=true", "--cove"),
        ("init rnet new --start-from rnet", "give --vectors or --train-file"),
        ("init rnet new --start-from qanet --train-file toy.jsonl", "same architecture"),
        ("init rnet new --start-from bert --train-file toy.jsonl", "same architecture"),
        ("init rnet new --start-from damaged --train-file toy.jsonl", "damaged or incomplete"),
        ("export fusionnet damaged", "already exists"),
        ("explain -q Who -c Tom -o page.html --model bert", "Only R-Net, FusionNet and QANet"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(command, message, cli, tmp_path):
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    status, out, err = cli(*command.split())
    assert status in (1, 2)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
