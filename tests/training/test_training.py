"""The pieces of training, one at a time."""

import json
import types
from unittest import mock

import numpy as np
import pytest
import torch
import transformers
from helpers import ROOT, C, F, Q, every_architecture, prepared, save, tiny_reader, tiny_transformer, toy_rows
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import hf_mrc
from hf_mrc.backends.cutters import cutter_for
from hf_mrc.training import (
    MovingAverageCallback,
    Muon,
    QuestionAnsweringTrainer,
    RecipeArguments,
    parse_arguments,
)
from hf_mrc.training.data import augmentation
from hf_mrc.training.distillation import distillation_loss, teacher_inputs
from hf_mrc.training.muon import orthogonalize
from hf_mrc.training.teacher import Teacher
from hf_mrc.training.teacher_logits import POINT


def labelled_text(tokenizer, row):
    return tokenizer.decode(row["input_ids"][row["start_positions"] : row["end_positions"] + 1]).strip()


@pytest.mark.integration
@every_architecture
def test_a_bare_trainer_with_the_stock_collator_learns(architecture, tmp_path):
    model, tokenizer = tiny_reader(architecture)
    features = []
    for row in toy_rows(8):
        encoded = tokenizer(row["question"], row["context"])
        position = encoded.char_to_token(row["answers"]["answer_start"][0], sequence_index=1)
        features.append({**encoded, "start_positions": position, "end_positions": position})
    args = transformers.TrainingArguments(
        str(tmp_path), max_steps=80, learning_rate=0.02, use_cpu=True, report_to="none"
    )
    collator = transformers.DataCollatorWithPadding(tokenizer)
    trainer = transformers.Trainer(model, args, data_collator=collator, train_dataset=features, eval_dataset=features)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.6 * before
    assert len(trainer.predict(features).predictions) == 2


@pytest.mark.parametrize("kind", ["reader", "bert", "roberta"])
def test_a_window_is_labelled_with_the_answer_or_with_none(kind, toy_file, tmp_path):
    parts = None if kind == "reader" else tiny_transformer(kind)
    data, tokenizer = prepared(toy_file, tmp_path, {"max_seq_length": 20 if kind == "reader" else 48}, parts)
    said = [labelled_text(tokenizer, row).replace(" ##", "").replace(" ", "").lower() for row in data.train]
    expected = {row["answers"]["text"][0].lower() for row in toy_rows()}
    assert set(said) == expected | {tokenizer.cls_token.lower()}
    assert 48 <= sum(row["start_positions"] > 0 for row in data.train) < len(data.train)


def test_holding_out_keeps_articles_apart(toy_file, tmp_path):
    data, _ = prepared(toy_file, tmp_path, {"holdout": 0.34}, do_eval=True)
    assert (data.train_questions, len(data.validation.examples)) == (32, 16)
    assert len(set(data.validation.examples["title"])) == 2


class TestAugmentation:
    TEXT = F + "Tom works in Lyon. " + F + C + " " + F * 2 + "Ada ran."
    START = TEXT.index("Tartu")
    POINTS = np.array([(START, 3.0), (TEXT.index("Lyon"), 1.0), (TEXT.index("Ada"), 0.5)], dtype=POINT)
    SAMPLE = augmentation.Sample(Q, TEXT, (START, START + 5), (POINTS, POINTS))

    @given(st.integers(0, 60), st.integers(0, 1000))
    def test_edits_keep_the_answer_and_the_teacher_on_their_characters(self, least, seed):
        rng = np.random.default_rng(seed)
        cropped = augmentation.crop(self.SAMPLE, least, rng)
        assert C in cropped.text
        assert "Tom works in Lyon" in cropped.text  # the sentence most like the question
        assert len(cropped.text.split()) >= min(least, len(self.TEXT.split()))
        edited = augmentation.restyle(
            augmentation.capitalize(augmentation.Sample(Q, "Straße ﬁ").then(cropped, " "), rng), rng
        )
        assert edited.text[slice(*edited.answer)].upper() == "TARTU"
        for character, logit in edited.teacher[0]:
            assert edited.text[character:].upper().startswith({3.0: "TARTU", 1.0: "LYON", 0.5: "ADA"}[logit])

    def test_a_short_crop_is_short(self):
        assert augmentation.crop(self.SAMPLE, 5, np.random.default_rng(0)).text == f"Tom works in Lyon. {C} "

    def test_removing_the_answers_sentence(self):
        rest = augmentation.without_answer(self.SAMPLE)
        assert (rest.text, rest.answer) == (self.TEXT.replace(C + " ", ""), None)


class TestCurriculum:
    def test_an_epoch_has_each_question_once_and_negatives_that_lack_their_answer(self, toy_file, tmp_path):
        data, tokenizer = prepared(toy_file, tmp_path, negative_rate=0.5, distractor_rate=0.3)
        rows = list(data.train)
        positives = sorted(labelled_text(tokenizer, row) for row in rows if row["start_positions"])
        assert len(rows) == 72
        assert positives == sorted(row["answers"]["text"][0] for row in toy_rows())

    def test_a_negative_never_holds_the_answer(self, tmp_path):
        rows = [{"question": Q, "context": F * count + C + " " + F, "answer": "Tartu"} for count in range(6)]
        rows.append({"question": "Who ran?", "context": "Tom ran.", "answer": "Tom"})
        (tmp_path / "rows.json").write_text(json.dumps(rows))
        data, tokenizer = prepared(tmp_path / "rows.json", tmp_path, negative_rate=20)
        negatives = [tokenizer.decode(row["input_ids"]) for row in data.train if not row["start_positions"]]
        assert len(negatives) > 20
        assert not any("Where" in text and "Tartu" in text for text in negatives)

    def test_batches_are_of_similar_length_and_each_epoch_differs(self, toy_file, tmp_path):
        data, _ = prepared(toy_file, tmp_path, group_by_length=True, per_device_train_batch_size=4)
        first = [row["input_ids"].tolist() for row in data.train]
        assert np.ptp(np.reshape(list(map(len, first)), (12, 4)), axis=1).astype(bool).sum() <= 2
        data.train.epoch = 1
        assert [row["input_ids"].tolist() for row in data.train] != first
        data.train.epoch = 0
        assert [row["input_ids"].tolist() for row in data.train] == first

    @pytest.mark.parametrize("processes", [2, 5])
    def test_processes_share_out_an_epoch_and_draw_only_their_own_part(self, toy_file, tmp_path, processes):
        data, _ = prepared(toy_file, tmp_path, group_by_length=True, per_device_train_batch_size=4)
        alone = sorted(row["input_ids"].tolist() for row in data.train)
        data.train.processes, data.train.batch_size = processes, 4 * processes
        assert sorted(row["input_ids"].tolist() for row in data.train) == alone

        data.train.epoch = 1
        own = [index for index in range(len(data.train)) if index // 4 % processes == 1]
        with mock.patch.object(data.train, "_draw", wraps=data.train._draw) as draw:
            assert all(data.train[index] for index in own)
        assert draw.call_count == len(own)

    def test_cropping_ends_at_its_share_of_the_run(self, toy_file, tmp_path):
        data, _ = prepared(toy_file, tmp_path, crop_ratio=0.5, crop_words=1)
        longest = []
        for step in (0, 6):
            data.train.on_epoch_begin(data.train.args, types.SimpleNamespace(global_step=step, max_steps=12), None)
            longest.append(max(len(row["input_ids"]) for row in data.train))
        assert longest[0] < 24 < longest[1]


class TestDistillation:
    def test_the_teachers_pieces_add_up_on_the_students_word(self):
        model, tokenizer = tiny_reader("rnet")
        (window,) = cutter_for(model, tokenizer).cut("Who", "Tom Zyx ran")  # Z y x are 4, 5, 6
        points = np.array([(0, np.log(4.0)), (4, 0.0), (6, 0.0), (99, 9.0)], dtype=POINT)
        inputs = teacher_inputs(window, (points, points), 0.7, temperature=2.0, whole_words=True)
        np.testing.assert_allclose(inputs["start_targets"], [0, 0, 0, 0.5, 0.5, 0, 0, 0, 0])
        np.testing.assert_allclose(inputs["end_targets"], [0, 0, 0, 0.5, 0, 0, 0.5, 0, 0])
        assert teacher_inputs(window, (points[3:], points), 0.7, 2.0, True)["teacher_share"] == 0

    def test_the_loss(self):
        logits, targets = torch.tensor([[1.0, 3.0, 0.0, 50.0]]), torch.tensor([[0.0, 0.25, 0.75, 0.0]])
        inputs = {
            f"{side}_{name}": value
            for side in ("start", "end")
            for name, value in (("targets", targets), ("positions", torch.tensor([1])))
        }
        inputs |= {"attention_mask": torch.tensor([[1, 1, 1, 0]]), "teacher_share": torch.tensor([0.7])}
        hard, soft = logits[0, :3].softmax(0), (logits[0, :3] / 2).softmax(0)
        expected = -0.3 * hard[1].log() + 0.7 * 4 * (0.25 * (0.25 / soft[1]).log() + 0.75 * (0.75 / soft[2]).log())
        assert_close(distillation_loss({"start_logits": logits, "end_logits": logits}, inputs, 2.0), expected)

    @pytest.mark.integration
    @pytest.mark.parametrize("int8", [False, True])
    def test_logits_are_computed_once_and_survive_an_interruption(self, int8, tmp_path):
        folder, pairs = save(*tiny_transformer("roberta"), tmp_path / "teacher"), [(f"Who {n}?", C) for n in range(70)]

        def interrupted():
            yield from pairs[:66]
            raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            Teacher(folder, int8=int8, folder=tmp_path).prepare(interrupted())
        teacher = Teacher(folder, int8=int8, folder=tmp_path)
        assert (teacher.prepare(pairs), teacher.prepare(pairs)) == (6, 0)
        assert Teacher(save(*tiny_transformer("bert"), tmp_path / "other"), folder=tmp_path).prepare(pairs[:1]) == 1

    def test_a_teacher_labels_a_row_as_its_pipeline_would(self, tiny_folders, tmp_path):
        (logits,) = Teacher(tiny_folders["rnet"], folder=tmp_path).logits([(Q, F + C)])
        expected = hf_mrc.QuestionAnsweringPipeline(*tiny_reader("rnet"))(Q, F + C)
        assert logits.answer(may_abstain=False) == (expected["start"], expected["end"])


class TestOptimisation:
    @given(st.integers(4, 20), st.integers(1, 3), st.booleans())
    def test_orthogonalising_keeps_the_directions_and_evens_their_sizes(self, rows, count, tall):
        matrices = torch.randn(count, rows, 3 * rows, generator=torch.Generator().manual_seed(rows))
        matrices = matrices.mT if tall else matrices
        u, _, v = torch.linalg.svd(matrices, full_matrices=False)
        inner = u.mT @ orthogonalize(matrices) @ v.mT
        sizes = inner.diagonal(dim1=1, dim2=2)
        assert_close(inner, sizes.diag_embed(), atol=1e-3, rtol=0)
        assert 0.6 < sizes.min() <= sizes.max() < 1.25

    def test_orthogonalising_in_bfloat16_points_the_same_way(self):
        matrices = torch.randn(2, 48, 16, generator=torch.Generator().manual_seed(0))
        exact, rough = orthogonalize(matrices), orthogonalize(matrices, torch.bfloat16)
        assert 0 < (rough - exact).norm() < 0.05 * exact.norm()

    def test_muon_moves_matrices_as_pytorchs_does_and_the_rest_as_adamw(self):
        torch.manual_seed(0)
        ours, theirs = torch.nn.Linear(24, 12), torch.nn.Linear(24, 12)
        theirs.load_state_dict(ours.state_dict())
        optimizers = [
            Muon(ours, lr=0.01, weight_decay=0.5),
            torch.optim.Muon([theirs.weight], lr=0.01, weight_decay=0.5, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW([theirs.bias], lr=0.01, weight_decay=0),
        ]
        for _ in range(4):
            for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
                mine.grad = torch.randn_like(mine)
                other.grad = mine.grad.clone()
            for optimizer in optimizers:
                optimizer.step()
        assert_close(ours.bias, theirs.bias)
        assert_close(ours.weight, theirs.weight, atol=5e-4, rtol=0)  # theirs works in bfloat16

    def test_the_model_holds_the_average_only_between_steps(self):
        model, callback = torch.nn.Linear(1, 1, bias=False), MovingAverageCallback(0.2)
        torch.nn.init.zeros_(model.weight)
        callback.on_train_begin(None, None, None, model=model)
        seen = []
        for step in (1, 2):
            callback.on_step_begin(None, None, None)
            seen.append(model.weight.item())
            torch.nn.init.constant_(model.weight, step)
            callback.on_step_end(
                None, types.SimpleNamespace(global_step=step), transformers.TrainerControl(should_save=True)
            )
            seen.append(model.weight.item())
        assert seen == pytest.approx([0, 9 / 11, 1, 0.2 * 9 / 11 + 0.8 * 2])

    @pytest.mark.parametrize(
        ("name", "expected"),
        [
            ("rnet-paper", lambda weights: torch.optim.Adadelta(weights, lr=1.0, rho=0.95, eps=1e-6)),
            ("fusionnet-paper", lambda weights: torch.optim.Adamax(weights, lr=0.002)),
            ("qanet-paper", lambda weights: torch.optim.Adam(weights, 0.001, (0.8, 0.999), 1e-7, weight_decay=3e-7)),
        ],
    )
    def test_a_papers_recipe_steps_as_its_optimiser_does(self, name, expected, tmp_path):
        args = parse_arguments([name, "--output_dir", str(tmp_path), "--report_to", "none"])[2]
        (ours, tokenizer), (theirs, _) = tiny_reader("qanet"), tiny_reader("qanet")
        optimizers = QuestionAnsweringTrainer(ours, args).create_optimizer(), expected(theirs.parameters())
        for model, optimizer in [*zip((ours, theirs), optimizers, strict=True)] * 3:
            labels = dict.fromkeys(["start_positions", "end_positions"], torch.tensor([9]))
            model(**tokenizer(Q, C, return_tensors="pt"), **labels).loss.backward()
            optimizer.step()
        assert_close(ours.state_dict(), theirs.state_dict(), atol=0, rtol=0)
        assert not torch.equal(ours.start.weight, tiny_reader("qanet")[0].start.weight)

    @pytest.mark.integration
    def test_warm_up_hold_and_decay(self, tmp_path):
        args = RecipeArguments(
            str(tmp_path), learning_rate=1.0, warmup_ratio=0.2, decay_ratio=0.4, optimizer="muon", report_to="none"
        )
        trainer = QuestionAnsweringTrainer(tiny_reader("rnet")[0], args)
        trainer.create_optimizer_and_scheduler(10)
        rates = [trainer.lr_scheduler.lr_lambdas[0](step) for step in range(10)]
        assert rates == pytest.approx([0, 0.5, 1, 1, 1, 1, 1, 0.75, 0.5, 0.25])


@pytest.mark.integration
@pytest.mark.parametrize("recipe", sorted((ROOT / "examples" / "recipes").rglob("*.json")), ids=lambda path: path.stem)
def test_every_recipe_parses_and_flags_override_it(recipe, tmp_path):
    model, _, args = parse_arguments([str(recipe), "--output_dir", str(tmp_path), "--max_steps", "3"])
    assert (args.max_steps, args.do_train, args.learning_rate) == (
        3,
        True,
        json.loads(recipe.read_text())["learning_rate"],
    )
    if model.architecture:
        from hf_mrc.checkpoints.architectures import find_architecture

        fields = json.loads(model.reader_config or "{}")
        assert find_architecture(model.architecture, fields).config(**fields).model_type in recipe.stem
