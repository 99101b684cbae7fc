"""The questions that the ranker is fitted on, each with the documents that it is asked of.

None comes from a collection that the benchmark scores.
"""

from __future__ import annotations

import gzip
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hf_mrc.data.evidence import read_questions
from hf_mrc.data.examples import Example, ExampleReader
from hf_mrc.documents.collection import Documents
from hf_mrc.parsing.blocks import Kind
from hf_mrc.text.addresses import find_addresses
from hf_mrc.text.sentences import sentence_around

_LOOK_UPS = (
    "What is the {column} of {row}?",
    "{row} {column}",
    "What was the {column} for {row}?",
    "{column} in {row}",
    "which {column} has the {key} {row}",
)
_ADDRESS_KINDS = (
    (r".+@", ("where do i", "what email", "Which address")),
    (r"https?:|www", ("where can i", "what url", "Which website")),
    (r"[A-Z]+_[A-Z_]+$", ("which variable", "What environment variable")),
    (r"~?/\w", ("which file", "where is the")),
)
_LIST_QUESTIONS = ("what are {}", "{} what", "list {}", "What are the things that {}?")
_CONTACT_NAMES = {"mail": ("e-mail address", "email address"), "phone": ("phone number", "telephone number")}
_CONTACT_QUESTIONS = ("What is {}'s {}?", "{} {}", "what is the {1} of {0}", "which {1} does {0} use")
_CONTACT_LINES = (
    "{} can be reached at {}.",
    "Contact {} ({}) by noon.",
    "Queries go to {}, {}, on weekdays.",
    "{}: {}",
)


class Asked(NamedTuple):
    source: str
    documents: Documents
    question: str
    answers: Sequence[str] | None
    """The short answers. Empty where a whole sentence is the answer, and None where that is not known."""
    evidence: Sequence[str]
    """Empty if the documents hold no answer."""
    weight: float


def all_examples(data: Path, collections: Sequence[Path]) -> Iterator[Asked]:
    off_topic = [row["question"] for row in rows(data / "pairs" / "queries.jsonl.gz")]
    for folder in collections:
        yield from from_collection(folder, off_topic)
    squad = list(ExampleReader(data / "squad" / "train-v1.1.json", "train", skip_bad_rows=True))
    yield from from_articles("squad", squad, articles=50, count=3500, weight=0.5)
    yield from from_short_texts(random.sample(squad, 1200))
    # Prices are asked for often, and the other documents have few.
    yield from from_short_texts([each for each in squad if re.search(r"[$£€]\d", each.answers[0])])
    yield from from_contact_details(random.sample([each for each in squad if each.question.startswith("Who ")], 1500))
    natural = list(ExampleReader(data / "more" / "nq.json.gz", "train", skip_bad_rows=True))
    yield from from_articles("nq", natural, articles=2500, count=1200, weight=0.4)
    chinese = list(ExampleReader(data / "cmrc2018" / "train.json", "train", skip_bad_rows=True))
    yield from from_articles("cmrc", chinese, articles=800, count=1800, weight=0.5)
    yield from from_tables(data)


def rows(path: Path) -> Iterator[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


def from_collection(folder: Path, off_topic: Sequence[str]) -> Iterator[Asked]:
    """Model-labelled questions, asked of the whole folder. Some are asked again of one small file, right or wrong."""
    name, documents = folder.name, Documents(folder / "docs", cache=False)
    questions = read_questions(folder / "questions.jsonl")
    for asked in questions:
        yield Asked(name, documents, asked.question, asked.answers, asked.evidence, 1.0)
    for question in random.sample(off_topic, len(questions) // 25):
        yield Asked("off topic", documents, question, None, [], 0.5)

    alone = cache(lambda file: Documents(folder / "docs" / file, cache=False))
    small = [each for each in questions if each.file and (folder / "docs" / each.file).stat().st_size < 60_000]
    for asked in random.sample(small, len(small) // 4):
        yield Asked("one file", alone(asked.file), asked.question, asked.answers, asked.evidence, 0.5)
        if (other := random.choice(small)).file != asked.file and random.random() < 0.25:
            yield Asked("one file", alone(other.file), asked.question, None, [], 0.5)

    yield from _for_headings(documents)
    yield from _for_lists(documents)
    yield from _for_addresses(documents)


def _for_addresses(documents: Documents) -> Iterator[Asked]:
    """Questions for the one address in a sentence, by its kind and some of the sentence's other words."""
    found = []
    for passage in documents.passages():
        for sentence in passage.sentences:
            text = passage.text[sentence.start : sentence.end]
            addresses = [text[start:end] for start, end in find_addresses(text, 0, len(text))]
            if len(addresses) == 1 and sentence.kind == Kind.PARAGRAPH and 6 <= len(text.split()) <= 25:
                found += [(text, addresses[0], asks) for sign, asks in _ADDRESS_KINDS if re.match(sign, addresses[0])]
    for text, address, asks in random.sample(found, min(len(found), 30)):
        words = re.findall(r"[a-z]{4,}", text.replace(address, "").lower())
        kept = sorted(random.sample(range(len(words)), min(len(words), 4)))
        question = " ".join([random.choice(asks), *(words[at] for at in kept)])
        yield Asked("addresses", documents, question, [address], [text], 0.5)


def _for_headings(documents: Documents) -> Iterator[Asked]:
    """Questions that repeat a heading, as those from a list of frequent questions do."""
    headed = [each for each in documents.passages() if each.sentences[0].kind == Kind.HEADING]
    frequent = [each for each in headed if each.headings[-1].text.endswith("?")]
    for passage in random.sample(frequent, min(len(frequent), 25)):
        body = [each for each in passage.sentences if each.kind != Kind.HEADING]
        if body and len(question := passage.headings[-1].text) > 25:
            yield Asked("headings", documents, question, None, [passage.text[body[0].start : body[0].end]], 0.5)


def _for_lists(documents: Documents) -> Iterator[Asked]:
    """Questions for a whole list, in the words of its introduction."""
    lists = [(each, line) for each in documents.passages() for line in each.sentences if line.list_end]
    for passage, line in random.sample(lists, min(len(lists), 60)):
        whole = passage.text[line.start : line.list_end]
        introduction, *items = whole.split("\n\n")
        if introduction.endswith(":") and len(items) > 1 and 4 <= len(introduction.split()) <= 12:
            subject = re.sub(r"\b(?:the following|these|as follows|below)\b|:", "", introduction.lower())
            yield Asked("lists", documents, random.choice(_LIST_QUESTIONS).format(subject), [], [whole], 1.0)


def from_contact_details(examples: list[Example]) -> Iterator[Asked]:
    """Questions for a person's e-mail address or phone number, which a paragraph about them gives or does not.

    The other documents had their contact details taken out, and these are among the commonest questions.
    """
    for example in examples:
        person = example.answers[0]
        if not re.fullmatch(r"[A-Z][a-z]+ [A-Z][a-z]+", person):
            continue
        details = {
            "mail": f"{person.lower().replace(' ', random.choice('._'))}@example.{random.choice(('org', 'net'))}",
            "phone": random.choice(("020 7946 0{}", "+1 202 555 0{}", "555-0{}")).format(random.randrange(100, 200)),
        }
        asked = random.choice(list(details))
        given, person = random.choice([asked, asked, *details, None]), random.choice([person, *person.split()])
        sentence = random.choice(_CONTACT_LINES).format(person, details[given]) if given else ""
        other = random.choice(["", random.choice(examples).context])
        documents = Documents({"notes.txt": f"{_evidence(example)} {sentence}\n\n{other}"})
        question = random.choice(_CONTACT_QUESTIONS).format(person, random.choice(_CONTACT_NAMES[asked]))
        if asked == given:
            yield Asked("contacts", documents, question, [details[asked]], [sentence], 0.5)
        else:
            yield Asked("contacts", documents, question, None, [], 0.5)


def from_articles(name: str, examples: list[Example], articles: int, count: int, weight: float) -> Iterator[Asked]:
    """A reading-comprehension set as a folder of some of its articles. Questions on the others have no answer."""
    paragraphs: dict[str, dict[str, None]] = defaultdict(dict)
    for example in examples:
        paragraphs[example.title][example.context] = None
    titles = set(random.sample(sorted(paragraphs), articles))
    documents = Documents(
        {f"{title.replace('/', ' ')}.txt": "\n\n".join(paragraphs[title]) for title in sorted(titles)}
    )
    answerable = [example for example in examples if example.answers]
    for example in random.sample([each for each in answerable if each.title in titles], count):
        yield Asked(name, documents, example.question, example.answers, [_evidence(example)], weight)
    for example in random.sample([each for each in answerable if each.title not in titles], count // 12):
        yield Asked(name, documents, example.question, None, [], weight)


def from_short_texts(examples: list[Example]) -> Iterator[Asked]:
    """Documents of one paragraph or one sentence. Some get another's question, or lose the answer's sentence."""
    for number, example in enumerate(examples):
        documents = Documents({"notes.txt": example.context if number % 2 else _evidence(example)})
        rest = example.context.replace(_evidence(example), "")
        if random.random() < 0.1:
            yield Asked("short", documents, examples[number - 1].question, None, [], 0.4)
        elif random.random() < 0.15 and len(rest) > 50 and example.answers[0] not in rest:
            yield Asked("short", Documents({"notes.txt": rest}), example.question, None, [], 0.4)
        else:
            yield Asked("short", documents, example.question, example.answers, [_evidence(example)], 0.4)


def from_tables(data: Path) -> Iterator[Asked]:
    """People's questions on Wikipedia's tables, and look-ups that name a row and a column."""
    for example in ExampleReader(data / "more" / "wtq-tables.json.gz", "train", skip_bad_rows=True):
        row = re.compile(r".*\n?").findall(example.context[example.context.rfind("\n", 0, example.start) + 1 :])[0]
        yield Asked("tables", Documents({"table.md": example.context}), example.question, example.answers, [row], 0.3)
    for table in random.sample(list(rows(data / "pairs" / "fetaqa-tables.jsonl.gz")), 1300):
        yield from _look_up(table["passage"].splitlines())


def _look_up(lines: list[str]) -> Iterator[Asked]:
    """A question for one cell of a Markdown table, by another cell of its row. Sometimes that row is taken out."""
    header, _, *body = [[cell.strip() for cell in line.strip("| ").split(" | ")] for line in lines]
    number = random.randrange(len(body))
    cells = body[number]
    filled = [at for at, cell in enumerate(cells) if any(map(str.isalnum, cell))]
    keys = [at for at in filled if sum(cells[at] in other for other in body) == 1 and len(cells[at]) > 2]
    if not keys or len(filled) < 2 or len(body) < 3 or not len(cells) == len(header) == len(set(header)):
        return
    key = random.choice([keys[0], random.choice(keys)])
    column = random.choice([at for at in filled if at != key])
    question = random.choice(_LOOK_UPS).format(column=header[column].lower(), row=cells[key], key=header[key].lower())
    if random.random() < 0.15:
        del lines[number + 2]
        yield Asked("look-ups", Documents({"table.md": "\n".join(lines)}), question, None, [], 0.4)
    else:
        documents = Documents({"table.md": "\n".join(lines)})
        yield Asked("look-ups", documents, question, [cells[column]], [lines[number + 2]], 0.4)


def _evidence(example: Example) -> str:
    start = example.start
    return example.context[slice(*sentence_around(example.context, start, start + 1, 400))]
