"""FusionNet with CoVe and tags. Salesforce's file is stood in for by a random LSTM of the same layout."""

import pytest
import torch
from helpers import C, F, Q, read_json, run_qa, save, tiny_reader, tiny_vocabulary
from torch.testing import assert_close

import hf_mrc
from hf_mrc.checkpoints.loading import load_checkpoint
from hf_mrc.exporting.export import export
from hf_mrc.text.tags import NER_TAGS, POS_TAGS, Tagger

TAGS = {"use_pos": True, "use_ner": True}


@pytest.fixture(scope="module")
def cove(tmp_path_factory):
    torch.manual_seed(5)
    lstm, path = (
        torch.nn.LSTM(300, 300, num_layers=2, bidirectional=True),
        tmp_path_factory.mktemp("cove") / "wmtlstm.pth",
    )
    torch.save(lstm.state_dict(), path, _use_new_zipfile_serialization=False)
    return lstm, path


@pytest.fixture
def tagger():
    pytest.importorskip("en_core_web_sm")


def test_with_everything_on_the_widths_are_the_papers(cove):
    reader = hf_mrc.create_reader("fusionnet", tiny_vocabulary(300), cove_file=cove[1], **TAGS)[0].reader
    assert (reader.question_low.ahead.input_size, reader.context_low.ahead.input_size) == (900, 1222)
    assert (reader.fusion.U.in_features, reader.self_fusion.U.in_features) == (1400, 2400)


@pytest.mark.integration
def test_cove_is_the_files_lstm_and_is_saved_frozen(cove, tmp_path):
    model, tokenizer = load_checkpoint(
        save(*tiny_reader("fusionnet", tiny_vocabulary(300), cove_file=cove[1]), tmp_path)
    )
    vectors, mask = torch.randn(2, 5, 300), torch.arange(5) < torch.tensor([[5], [3]])
    assert_close(model.reader.cove(vectors, mask)[1, :3], cove[0](vectors[1, :3])[0])
    assert not list(model.reader.cove.parameters())
    alone = model(**tokenizer(Q, C, return_tensors="pt")).start_logits[0]
    together = model(**tokenizer([Q, Q + Q], [C, F + C], padding=True, return_tensors="pt")).start_logits[0]
    assert_close(together[: len(alone)], alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("content", [{"weight": torch.zeros(1)}, print])
def test_another_file_is_refused_and_never_run(content, tmp_path):
    torch.save(content, tmp_path / "other.pth")
    with pytest.raises(ValueError, match="is not a CoVe file"):
        tiny_reader("fusionnet", tiny_vocabulary(300), cove_file=tmp_path / "other.pth")


def test_a_model_that_needs_tags_and_gets_none_says_so():
    model, tokenizer = tiny_reader("fusionnet", use_ner=True)
    with pytest.raises(ValueError, match="got no ner_tag_ids"):
        model(**tokenizer(Q, C, return_tensors="pt"))


@pytest.mark.usefixtures("tagger")
def test_tags_land_on_their_words_in_every_window():
    context = F * 12 + "Barack Obama visited Paris in 2009."
    cutter = hf_mrc.QuestionAnsweringPipeline(*tiny_reader("fusionnet", **TAGS)).engine.cutter
    *_, window = cutter.cut(Q, context, max_seq_len=64)
    inputs = cutter.inputs(window, context)

    def tags(word):
        at = window.context_at + window.context.starts.tolist().index(context.index(word))
        return POS_TAGS[inputs["pos_tag_ids"][at] - 1], (None, *NER_TAGS)[inputs["ner_tag_ids"][at]]

    assert list(map(tags, ["Obama", "visited", "Paris", "2009"])) == [
        ("NNP", "PERSON"),
        ("VBD", None),
        ("NNP", "GPE"),
        ("CD", "DATE"),
    ]
    with pytest.raises(ValueError, match="spacy download xx_none"):
        Tagger("xx_none")


@pytest.mark.usefixtures("tagger")
@pytest.mark.parametrize("recipe", [{}, {"crop_ratio": 0.5}], ids=["stock", "cropped"])
def test_training_answering_and_exporting_add_the_tags(recipe, cove, toy_file, tmp_path):
    model, tokenizer = tiny_reader("fusionnet", tiny_vocabulary(300), cove_file=cove[1], **TAGS)
    files = {"train_file": toy_file, "validation_file": toy_file, "max_eval_samples": 4, "output_dir": tmp_path / "out"}
    run_qa(
        "--do_train",
        "--do_eval",
        model_name_or_path=save(model, tokenizer, tmp_path / "new"),
        max_steps=2,
        **files,
        **recipe,
    )
    trained, _ = load_checkpoint(tmp_path / "out")
    assert not torch.equal(trained.reader.pos.weight[1:], model.reader.pos.weight[1:])
    assert len(read_json(tmp_path / "out" / "eval_predictions.json")) == 4
    export(trained, tokenizer, tmp_path / "export")
    expected = hf_mrc.QuestionAnsweringPipeline(trained, tokenizer)(Q, F + C)
    assert hf_mrc.OnnxReader(tmp_path / "export")(Q, F + C) == pytest.approx(expected, abs=1e-4)
