"""What people did with the pipeline that Transformers removed: subclasses, wrapped models and stray arguments."""

import datasets
import pandas as pd
import peft
import pytest
import torch
import transformers
from helpers import C, F, Q, tiny_reader, tiny_transformer, toy_rows

from hf_mrc import Documents, QuestionAnsweringPipeline

pytestmark = pytest.mark.integration


@pytest.fixture(params=["reader", "bert"])
def parts(request):
    return tiny_reader("qanet") if request.param == "reader" else tiny_transformer("bert")


def test_each_step_of_a_subclass_is_called_with_its_own_arguments(parts):
    seen = []

    class Marking(QuestionAnsweringPipeline):
        def _sanitize_parameters(self, mark="!", **kwargs):
            before, during, after = super()._sanitize_parameters(**kwargs)
            return before, during, after | {"mark": mark}

        def preprocess(self, example, **kwargs):
            example.context_text = example.context_text.removeprefix("DRAFT ")
            return super().preprocess(example, **kwargs)

        def _forward(self, inputs):
            seen.append(inputs["input_ids"].shape[1])
            return super()._forward(inputs)

        def postprocess(self, model_outputs, mark, **kwargs):
            return super().postprocess(model_outputs, **kwargs) | {"mark": mark}

    windows = {"max_seq_len": 48, "doc_stride": 8}
    expected = QuestionAnsweringPipeline(*parts)(Q, F * 9 + C, **windows)
    found = Marking(*parts)(question=Q, context="DRAFT " + F * 9 + C, mark="?", **windows)
    assert found == pytest.approx(expected | {"mark": "?"}, abs=1e-5)
    assert len(seen) > 1
    assert max(seen) <= 48
    assert [each["mark"] for each in Marking(*parts)([Q, Q], [C, F])] == ["!", "!"]
    with pytest.raises(ValueError, match="override __call__"):
        Marking(*parts)(Q, Documents({"notes": C}))


def test_a_compiled_model_and_a_plain_peft_model(parts):
    model, tokenizer = parts
    expected = QuestionAnsweringPipeline(model, tokenizer)(Q, F + C)
    compiled = torch.compile(model, backend="eager")
    assert QuestionAnsweringPipeline(compiled, tokenizer)(Q, F + C) == pytest.approx(expected, abs=1e-5)
    copy = type(model)(model.config)
    copy.load_state_dict(model.state_dict())
    adapted = peft.get_peft_model(copy, peft.LoraConfig(target_modules=["qkv", "query"]))
    assert QuestionAnsweringPipeline(adapted, tokenizer)(Q, F + C) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("ignored", [{"truncation": True}, {"max_length": 8}, {"max_seq_length": 8}], ids=str)
def test_what_the_old_pipeline_ignored_gets_a_warning(ignored):
    ask = QuestionAnsweringPipeline(*tiny_reader("qanet"))
    with pytest.warns(UserWarning, match=f"ignores {next(iter(ignored))}"):
        assert ask(Q, F + C, **ignored) == ask(Q, F + C)


def test_samples_frames_and_a_last_batch_of_one_row():
    ask, rows = QuestionAnsweringPipeline(*tiny_reader("qanet")), toy_rows(3)
    expected = [ask(row)["answer"] for row in rows]
    samples = ask.create_sample([row["question"] for row in rows], [row["context"] for row in rows])
    assert [each["answer"] for each in ask(samples)] == expected
    assert ask(ask.create_sample(question=Q, context=C)) == ask(Q, C)
    assert [each["answer"] for each in pd.DataFrame(rows).apply(ask, axis=1)] == expected

    def answer(batch):
        return {"found": [each["answer"] for each in ask(batch["question"], batch["context"], always_list=True)]}

    mapped = datasets.Dataset.from_list(rows).map(answer, batched=True, batch_size=2, new_fingerprint="answered")
    assert list(mapped["found"]) == expected


@pytest.mark.parametrize("kind", ["data2vec-text", "ibert", "lilt", "luke", "xmod"])
def test_models_that_count_positions_from_after_the_padding_are_read_at_full_length(kind):
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    sizes |= {"luke": {"entity_vocab_size": 4}, "xmod": {"default_language": "en_XX"}}.get(kind, {})
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=290, pad_token_id=1, max_position_embeddings=66, **sizes
    )
    model = transformers.AutoModelForQuestionAnswering.from_config(config)
    with pytest.warns(UserWarning, match="at most 64"):
        assert QuestionAnsweringPipeline(model, tiny_transformer("roberta")[1])(Q, F * 20, max_seq_len=66)["answer"]
