"""examples/run_ablations.py, and the list that it comes with."""

import json

import pytest
from helpers import ROOT, load_script, read_json

from hf_mrc.checkpoints.architectures import ARCHITECTURES

EXAMPLES = ROOT / "examples"


def run(tmp_path, entries, *flags):
    (tmp_path / "list.json").write_text(json.dumps(entries))
    arguments = [tmp_path / "list.json", "--output_dir", tmp_path / "out", "--max_steps", 2, *flags]
    load_script(EXAMPLES / "run_ablations.py").main(list(map(str, arguments)))


@pytest.mark.parametrize("entry", read_json(EXAMPLES / "ablations.json"), ids=lambda entry: entry["name"])
def test_each_listed_variant_changes_its_recipe(entry):
    recipe = read_json(EXAMPLES / entry["recipe"])
    kind, changes = ARCHITECTURES[recipe["architecture"]].config, entry.get("set", {})
    plain, changed = (kind(**recipe["reader_config"] | fields).to_dict() for fields in ({}, changes))
    assert {name: value for name, value in changed.items() if value != plain[name]} == changes


def test_a_variant_is_trained_once_unless_its_settings_change(tmp_path, toy_file, capsys):
    recipe = {"architecture": "rnet", "reader_config": {"hidden_size": 4}, "do_train": True, "report_to": "none"}
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    entry = {"name": "Plain", "recipe": "recipe.json", "paper": 79.5}
    flags = ["--train_file", toy_file, "--validation_file", toy_file]
    run(tmp_path, [entry], *flags)
    first = capsys.readouterr()
    (folder,) = tmp_path.glob("out/*/")
    assert first.out.splitlines()[2].split(" | ")[2::2] == [
        f"{read_json(folder / 'all_results.json')['eval_f1']:.1f}",
        "79.5 |",
    ]
    run(tmp_path, [entry], *flags)
    assert capsys.readouterr() == (first.out, "")

    run(tmp_path, [entry | {"set": {"use_gates": False}}], *flags)
    configs = [read_json(path) for path in tmp_path.glob("out/*/config.json")]
    assert sorted((config["use_gates"], config["hidden_size"]) for config in configs) == [(False, 4), (True, 4)]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([{"name": "A"}], "'recipe'"),
        ([{"name": "A", "recipe": "absent.json"}], "absent.json"),
        ([{"name": "A", "recipe": "list.json", "sets": {}}], "unknown key 'sets'"),
        ([{"name": "A", "recipe": "list.json"}] * 2, "two entries have one name"),
    ],
)
def test_a_bad_list_is_refused_before_any_training(entries, cause, tmp_path, capsys):
    with pytest.raises(SystemExit):
        run(tmp_path, entries)
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
