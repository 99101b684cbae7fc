"""Results from documents: their place, their section, their form and their score."""

import pytest
from helpers import C, F, Q, tiny_reader, tiny_transformer
from hypothesis import given
from hypothesis import strategies as st

import hf_mrc

pytestmark = pytest.mark.integration

RULES = (
    "The tenant must keep the garden tidy and may not keep dogs or cats without the written consent of the landlord."
)
DEPOSIT = "The deposit is £1,200, which is held by the agent."
SOURCES = {
    "lease.txt": f"Rules\n\n{RULES}\n\nMoney\n\n{DEPOSIT}\n",
    "lease.md": f"# Rules\n\n{RULES}\n\n# Money\n\n{DEPOSIT.replace('£1,200', '**£1,200**')}\n",
    "lease.html": "<html><style>p {}</style>\n<h1>Rules</h1>\n"
    f"<p>{RULES}\n<script>var deposit = 9</script>\n<h1>Money</h1>\n\n"
    f"<p>{DEPOSIT.replace('£1,200', '<b>&pound;1,200</b>')}",
}
MANUAL = """<h1>Settings</h1><h2>Connections</h2><dl>
<dt>max_retries<dd>How often a failed request is sent again. The default is 5.
<dt>pool_size<dd>How many connections stay open. The default is 12.
<dt>--quiet<dd>Suppress all warnings and progress messages.
</dl><h2>Visits</h2>
<p>Visitors must bring these:<ul><li>a passport<li>a printed ticket<li>a raincoat</ul>
<p>Photographs may not be taken inside the server room."""


@pytest.fixture(scope="module")
def ask():
    return hf_mrc.pipeline()


@pytest.fixture(scope="module")
def manual():
    return hf_mrc.Documents({"manual.html": MANUAL})


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_an_answer_has_its_place_and_its_section(ask, name, encoding, line_end, tmp_path):
    source = SOURCES[name].replace("\n", line_end)
    (tmp_path / name).write_bytes(source.encode(encoding))
    found = ask(question="How much is the deposit?", context=hf_mrc.Documents([tmp_path]))
    assert source[found["start"] : found["end"]] == ("&pound;1,200" if "html" in name else "£1,200")
    keys = ("answer", "source", "section", "sentence", "line", "page")
    assert [found[key] for key in keys] == ["£1,200", str(tmp_path / name), "Money", DEPOSIT, 7, None]


@pytest.mark.parametrize(("setting", "default"), [("max_retries", "5"), ("pool_size", "12")])
def test_a_sentence_is_found_by_the_term_above_it(ask, manual, setting, default):
    found = ask(f"default of {setting}", manual)
    assert (found["answer"], found["section"]) == (default, f"Settings › Connections › {setting}")


def test_a_defined_term_can_be_the_answer(ask, manual):
    found = ask("which flag hides warnings", manual)
    assert found["answer"] == MANUAL[found["start"] : found["end"]] == "--quiet"
    assert (found["sentence"], found["line"]) == ("Suppress all warnings and progress messages.", 4)


def test_a_list_that_is_too_long_for_one_result_says_so(ask):
    text = "The depot stocks these parts:\n\n" + "".join(f"- A washer of size {size}\n" for size in range(100))
    found = ask("which parts does the depot stock", hf_mrc.Documents({"a.md": text}), top_k=9)
    assert next(each["sentence"] for each in found if "depot" in each["sentence"]).endswith("…")


def test_a_folders_name_counts_and_copies_do_not_crowd_out_other_passages(ask):
    rents = {"acme": 900, "globex": 750, "initech": 600}
    leases = {f"{name}/lease.md": f"The rent is £{rent} a month." for name, rent in rents.items()}
    copies = {f"backup{number}/rent.md": "The rent is due in advance. Pay the rent." for number in range(200)}
    assert ask("How much is the rent for Globex?", hf_mrc.Documents(copies | leases))["source"] == "globex/lease.md"


@pytest.mark.parametrize("question", ["what are the things that visitors must bring", "What must visitors bring?"])
def test_a_list_comes_whole(ask, manual, question):
    found = ask(question, manual)
    assert all(item in found["answer"] for item in ("passport", "ticket", "raincoat"))


def test_a_yes_or_no_question_gets_the_sentence(ask, manual):
    found = ask("can i take photographs in the server room", manual)
    assert found["answer"] == found["sentence"] == "Photographs may not be taken inside the server room."


def test_a_cell_is_found_by_its_row_and_column(ask):
    source = "Item,Price,Due\nParking permit,£85,in May\nKey replacement,£25,at once\n"
    documents = hf_mrc.Documents({"fees.csv": source})
    found = ask(["What is the price of a key replacement?", "When is the parking permit due?"], documents)
    assert [source[each["start"] : each["end"]].split()[-1] for each in found] == ["£25", "May"]


def test_headings_and_file_names_count(ask):
    body = "It opened in {}. " + F * 20
    halls = {f"{name}-hall.txt": body.format(year) for name, year in (("north", 1901), ("south", 1955), ("east", 1987))}
    assert ask("When did the south hall open?", hf_mrc.Documents(halls))["answer"] == "1955"
    book = "".join(f"# {name[:-4]}\n\n{F * 20}\n\n{text}\n\n" for name, text in halls.items())
    assert ask("When did the east hall open?", hf_mrc.Documents({"halls.md": book}))["answer"] == "1987"


def test_a_reply_counts_for_more_than_what_it_quotes(ask):
    mail = "Subject: Re: Audit\nMIME-Version: 1.0\n\nThe audit has moved to 9 June.\n\n> The audit is on 2 May.\n"
    assert ask("When is the audit?", hf_mrc.Documents({"a.eml": mail}))["answer"] == "9 June"


def test_one_line_is_a_document(ask):
    found = ask(Q, hf_mrc.Documents({"note": C}))
    assert (found["answer"], found["section"], found["score"] > 0.8) == ("Tartu", "", True)


def test_chinese_is_searched_and_read(ask):
    texts = {"a": "长城始建于春秋时期。", "b": "故宫位于北京市中心，始建于1406年。", "c": "河水很早就结冰了。"}
    assert ask("故宫位于哪里？", hf_mrc.Documents(texts))["answer"] == "北京市中心"


@pytest.mark.parametrize("question", ["zxqv blorp", "Who wrote the opera Carmen?"])
def test_a_hopeless_question_gets_no_answer_from_documents_but_not_from_a_string(ask, manual, question):
    nothing, nearest = ask(question, manual, top_k=2)
    assert nothing == dict.fromkeys(nearest) | {"score": 1 - nearest["score"], "start": 0, "end": 0, "answer": ""}
    assert ask(question, manual, handle_impossible_answer=False) == nearest
    assert ask(question, manual, null_score_diff_threshold=50) == nearest
    assert ask(question, RULES)["answer"]


def test_the_threshold_is_an_argument_for_a_string_too(ask):
    answers = [ask(Q, C, handle_impossible_answer=True, null_score_diff_threshold=each)["answer"] for each in (0, -50)]
    assert answers == ["Tartu", ""]


def test_results_are_different_sentences_and_a_repeated_one_counts_once(ask):
    documents = hf_mrc.Documents({"a": f"{F}{C} {F}", "b": f"{C} {DEPOSIT}"})
    found = ask(Q, documents, top_k=9)
    assert sorted(each["sentence"] for each in found) == sorted([C, F.strip(), DEPOSIT])
    assert [each["score"] for each in found] == sorted((each["score"] for each in found), reverse=True)


@pytest.mark.parametrize("passages", [3, "all"])
def test_only_one_short_window_is_read(ask, passages):
    texts = {f"{number}": f"The river froze early in {number}. " * 15 + F for number in range(300)}
    windows, options = [], ask.options.updated({"passages": passages})
    assert ask.answerer.answer(Q, hf_mrc.Documents(texts | {"mira": C}), options, windows.append)[0]["source"] == "mira"
    assert [len(window) < 250 for window in windows] == [True]


def test_strings_and_documents_may_share_a_call(ask):
    assert [each["answer"] for each in ask([Q, Q], [hf_mrc.Documents({"a": C}), C])] == ["Tartu", "Tartu"]


ANY_MODEL = [
    hf_mrc.pipeline(model, tokenizer=words) for model, words in (tiny_reader("qanet"), tiny_transformer("bert"))
]
PARTS = ["Tom", " ran", ".", ", ", "\n\n", "\n- ", "\n# ", ":", " £", "5", "%", " (", ")", " a@b.org", "'", "\u200b", F]


@given(st.sampled_from(ANY_MODEL), st.lists(st.sampled_from(PARTS), max_size=30), st.sampled_from([None, 1]))
def test_any_models_answer_is_marked_in_its_sentence_or_is_the_heading(ask, parts, longest):
    documents = hf_mrc.Documents({"a.md": "Mira " + "".join(parts)})
    options = ask.options.updated({"top_k": 4, "handle_impossible_answer": False, "max_answer_len": longest})
    for found, marked, _ in ask.answerer.quote("Who ran?", documents, options):
        shown = found["sentence"][slice(*marked)] if marked else found["section"].split(" › ")[-1]
        assert found["answer"] == shown != ""
        assert 0 <= found["score"] <= 1
        assert 0 <= found["start"] <= found["end"]
