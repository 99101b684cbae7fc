"""The page, in a real browser."""

import shutil

import pytest
from helpers import C, F, Q, tiny_reader

import hf_mrc
from hf_mrc.cli.main import main

MARKUP = "</script></title><script>window.ran = 1</script><img src=x onerror='window.ran = 1'> $data &amp; 😀 <!-- "
LIT = "spans => spans.map(span => Number(span.style.getPropertyValue('--lit')))"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """A tab that fails the test if a script fails or anything is fetched."""
    tab, problems = browser.new_page(), []
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("request", lambda request: request.is_navigation_request() or problems.append(request.url))
    yield tab
    tab.close()
    assert problems == []


@pytest.mark.parametrize(
    ("architecture", "rows"),
    [
        ("fusionnet", ["word level", "low level", "high level", "understanding level"]),
        ("qanet", ["context to query", "query to context"]),
        ("rnet", ["question matching"]),
    ],
)
def test_markup_stays_text_and_pointing_shows_attention(architecture, rows, page, tiny_folders, tmp_path):
    question, context, path = "<b>" + Q + "</title>", MARKUP + C, tmp_path / "page.html"
    assert main(["explain", "-q", question, "-c", context, "-o", str(path), "--model", tiny_folders[architecture]]) == 0
    page.goto(path.as_uri())
    assert (page.title(), page.text_content("h1"), page.text_content("#passage")) == (question, question, context)
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
    assert page.locator("#question th").all_text_contents() == rows
    assert page.locator("#answers button").count() == 5
    assert "".join(page.locator(".chosen").all_text_contents()) == page.text_content("#answer").replace(" ", "")

    page.locator("#passage .word", has_text="Tartu").hover()
    assert page.text_content("#status").startswith("“Tartu”: start ")
    assert ("self-matching gate" in page.text_content("#status")) == (architecture == "rnet")
    assert sum(page.eval_on_selector_all("#question tr:first-child .word", LIT)) == pytest.approx(0.9, abs=0.02)
    assert max(page.eval_on_selector_all("#passage .word", LIT)) == pytest.approx(0.9)
    page.locator("#question tr:last-child .word", has_text="Mira").hover()
    assert page.text_content("#status").startswith(f"{rows[-1]}: “Mira”")
    assert max(page.eval_on_selector_all("#passage .word", LIT)) == pytest.approx(0.9)


def test_a_long_passage_shows_one_window_at_a_time_and_loses_no_text(page):
    context = (F * 700 + C + " " + F * 700).strip()
    explanation = hf_mrc.explain(Q, context, hf_mrc.QuestionAnsweringPipeline(*tiny_reader("qanet")))
    assert len(explanation.html) < 2_000_000
    page.set_content(explanation.html)
    for place, answer in enumerate(explanation.answers):
        page.locator("#answers button").nth(place).click()
        assert page.locator("#passage .word").count() < 384
        assert "".join(page.locator(".chosen").all_text_contents()) == answer["answer"].replace(" ", "")
        assert "".join(page.locator("main p").all_text_contents()) == context


def test_a_notebook_shows_it_in_a_frame(page):
    reader = hf_mrc.QuestionAnsweringPipeline(*tiny_reader("rnet", use_self_matching=False, use_gates=False))
    page.set_content(hf_mrc.explain(Q, MARKUP + C, reader)._repr_html_())
    frame = page.frame_locator("iframe")
    assert frame.locator("#passage").text_content() == MARKUP + C
    frame.locator("#passage .word").first.hover()
    assert not frame.locator("#self").is_visible()


@pytest.mark.parametrize(
    ("arguments", "question", "context", "reader"),
    [
        ({}, Q, C, "fusionnet"),
        ({"model": "fusionnet-zh"}, Q, C, "fusionnet-zh"),
        ({"backend": "torch"}, "故宫位于哪里？", "故宫位于北京市中心。", "fusionnet-zh"),
    ],
)
def test_a_pipeline_is_explained_by_the_reader_that_would_answer(arguments, question, context, reader):
    found = hf_mrc.explain(question, context, hf_mrc.pipeline(**arguments))
    assert found == hf_mrc.explain(question, context, reader)
