import pytest
from helpers import read_json, shared_data
from hypothesis import given
from hypothesis import strategies as st

import hf_mrc
from hf_mrc.data.examples import ExampleReader
from hf_mrc.data.scoring import score


@pytest.mark.parametrize(
    ("predictions", "data", "exact", "f1"),
    [
        ("v1.1-rnet-ensemble", "dev-v1.1", 82.469, 88.478),
        ("v1.1-logistic-regression", "dev-v1.1", 40.142, 50.982),
        ("v2.0-bert", "dev-v2.0", 78.742, 81.775),
    ],
)
def test_the_leaderboards_figures(predictions, data, exact, f1):
    answers = read_json(shared_data(f"predictions/{predictions}.json"))
    examples = ExampleReader(shared_data(f"squad/{data}.json"), "score")
    found = hf_mrc.SquadMetric().compute(
        predictions=[{"id": key, "prediction_text": text} for key, text in answers.items()],
        references=[{"id": each.id, "answers": {"text": each.answers}} for each in examples],
    )
    assert (round(found["exact_match"], 3), round(found["f1"], 3)) == (exact, f1)


@pytest.mark.parametrize(
    ("prediction", "answers", "exact", "f1"),
    [
        ("The  Eiffel Tower!", ["eiffel tower"], 100, 100),
        ("tall iron tower", ["Paris", "a tower"], 0, 50),
        ("", ["Paris"], 0, 0),
        ("", [], 100, 100),
        ("Paris", [], 0, 0),
        ("《北京》。", ["北京"], 100, 100),
        ("北京市2008", ["北京"], 0, 200 / 3),
    ],
)
def test_one_answer(prediction, answers, exact, f1):
    found = score({"q": prediction}, {"q": answers})
    assert (found["exact_match"], found["f1"]) == pytest.approx((exact, f1))


def test_counting_by_character_can_be_asked_for_or_refused():
    assert score({"q": "北京市"}, {"q": ["北京"]}, by_character=False)["f1"] == 0
    assert score({"q": "“Paris”"}, {"q": ["Paris"]}, by_character=True)["f1"] == 100


@given(
    st.lists(
        st.tuples(st.sampled_from(["x", "y", "x y"]), st.sampled_from([[], ["x"]]), st.integers(-3, 3)), min_size=1
    )
)
def test_the_best_threshold_is_the_best_of_all_thresholds(rows):
    predictions, references, odds = (
        {str(key): value for key, value in enumerate(column)} for column in zip(*rows, strict=True)
    )

    def at(threshold):
        return score(predictions, references, null_odds=odds, null_threshold=threshold, version_2=True)

    assert at(0)["best_f1"] == pytest.approx(max(at(threshold)["f1"] for threshold in range(-4, 4)))
    assert at(at(0)["best_f1_thresh"])["f1"] == pytest.approx(at(0)["best_f1"])


def test_the_metric_takes_squad_2_inputs_one_at_a_time():
    metric = hf_mrc.SquadMetric()
    for key, answers, probability in ((1, [{"text": "x", "answer_start": 0}], 0.1), (2, [], 0.9)):
        prediction = {"id": key, "prediction_text": "x", "no_answer_probability": probability}
        metric.add(prediction=prediction, reference={"id": key, "answers": answers})
    found = metric.compute()
    assert (found["exact"], found["NoAns_f1"], found["best_f1"], found["best_f1_thresh"]) == (50, 0, 100, 0.5)
