"""Take the README's picture of the explanation page. Needs Chromium on the PATH.

python scripts/screenshot.py docs/images/explain.png
"""

import argparse
import shutil

from playwright.sync_api import sync_playwright

import hf_mrc

QUESTION = "Who built the lighthouse?"
PASSAGE = (
    "The lighthouse was built in 1872 by a Norwegian mining company. It stands on a granite island and is 43 metres "
    "tall. The lamp burned whale oil until 1911, when the navy converted it to electricity."
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="a PNG file")
    parser.add_argument("--model", default="fusionnet")
    args = parser.parse_args()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 440})
        page.set_content(hf_mrc.explain(QUESTION, PASSAGE, model=args.model).html)
        page.locator("#passage").get_by_text("company").hover()
        page.screenshot(path=args.output, full_page=True)


if __name__ == "__main__":
    main()
