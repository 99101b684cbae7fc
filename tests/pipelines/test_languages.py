"""With no model named, each question's script chooses the bundled reader."""

import pickle

import pytest
import transformers
from helpers import C, Q

import hf_mrc
from hf_mrc.pipelines.languages import reader_for

CHINESE = "故宫位于哪里？", "故宫位于北京市中心，始建于1406年。"
RUSSIAN = "Где работает Мира?", "Мира работает в Тарту."


@pytest.mark.parametrize(
    ("question", "reader"),
    [
        ("Wo läuft die Fähre ein?", "fusionnet"),
        ("What is 中华人民共和国?", "fusionnet"),
        ("In which year was 红楼梦 written?", "fusionnet"),
        ("What does καλημέρα σας φίλοι μου mean?", "fusionnet"),
        ("Define α, β, γ", "fusionnet"),
        ("ΔG?", "fusionnet"),
        ("ΔΔCt?", "fusionnet"),
        ("Δν?", "fusionnet"),
        ("α、β、γ、δ是啥？", "fusionnet-zh"),
        ("£950?", "fusionnet"),
        ("Red Hat Enterprise Linux是什么？", "fusionnet-zh"),
        ("Doctor Who 的主角是谁？", "fusionnet-zh"),
        ("臺北在哪裡", "fusionnet-zh"),
    ],
)
def test_a_question_may_quote_another_script(question, reader):
    assert reader_for(question) == reader


@pytest.mark.parametrize(
    "question",
    [RUSSIAN[0], "Кто он?", "Πού ζει η Μίρα;", "日本の首都はどこですか", "수도는 어디입니까?", "أين تعمل ميرا؟"],
)
def test_a_script_that_no_reader_knows_is_refused(question):
    with pytest.raises(ValueError, match=r"No bundled reader knows the script.*Name a model"):
        reader_for(question)


@pytest.mark.filterwarnings("error:The question is in Chinese")
@pytest.mark.parametrize("backend", [None, "torch"])
def test_each_question_of_a_list_or_a_stream_gets_its_own_reader(backend):
    ask = hf_mrc.pipeline(backend=backend)
    english = ask(Q, C)
    assert list(ask.answerer.loaded) == ["fusionnet"]
    chinese = hf_mrc.pipeline("fusionnet-zh", backend=backend)(*CHINESE)
    pairs = [CHINESE, (Q, C), (Q, C), CHINESE]
    expected = [pytest.approx(found, abs=1e-6) for found in (chinese, english, english, chinese)]
    assert ask(pairs) == expected
    assert list(ask(iter(pairs))) == expected
    assert list(ask(iter(pairs), batch_size=2)) == expected
    assert pickle.loads(pickle.dumps(ask))(pairs) == expected
    with pytest.raises(ValueError, match="No bundled reader"):
        ask([(Q, C), RUSSIAN])


def test_a_mixed_collection_answers_in_both_languages():
    ask, documents = hf_mrc.pipeline(), hf_mrc.Documents({"a": CHINESE[1], "b": C})
    found = ask([Q, CHINESE[0]], documents)
    assert found == [hf_mrc.pipeline("fusionnet")(Q, documents), hf_mrc.pipeline("fusionnet-zh")(CHINESE[0], documents)]
    assert [each["source"] for each in found] == ["b", "a"]


def test_the_task_of_transformers_chooses_too_unless_a_model_is_named():
    if transformers.QuestionAnsweringPipeline is not hf_mrc.QuestionAnsweringPipeline:
        pytest.skip("this Transformers has a default of its own")
    ask = transformers.pipeline("question-answering")
    assert ask(*CHINESE)["answer"] == "北京市中心"
    for model in (hf_mrc.pretrained("fusionnet"), ask.model):
        named = transformers.pipeline("question-answering", model=model, tokenizer=ask.tokenizer)
        with pytest.warns(UserWarning, match="in Chinese"):
            named(*CHINESE)


def test_a_named_reader_gets_every_question():
    found = hf_mrc.pipeline("fusionnet")(*RUSSIAN)
    assert found["answer"] == RUSSIAN[1][found["start"] : found["end"]] != ""
