"""One self-contained HTML page about one question."""

from __future__ import annotations

import html
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

import numpy as np
from transformers import Pipeline, PreTrainedModel, PreTrainedTokenizerBase

from hf_mrc.answering.calls import check_pair
from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.options import Options
from hf_mrc.backends.cutters import find_head
from hf_mrc.checkpoints.bundle import DEFAULT_READER
from hf_mrc.checkpoints.loading import model_and_tokenizer
from hf_mrc.documents.collection import Documents
from hf_mrc.explaining.inner import look_inside
from hf_mrc.pipelines.engines import ModelSource, torch_engine
from hf_mrc.pipelines.interface import AnswersQuestions
from hf_mrc.pipelines.languages import AnswererByScript, reader_for
from hf_mrc.pipelines.onnx_reader import OnnxReader
from hf_mrc.pipelines.question_answering import QuestionAnsweringPipeline
from hf_mrc.reader.modeling import ReaderForQuestionAnswering
from hf_mrc.storage import write_text
from hf_mrc.text.windows import DEFAULT_QUESTION_LEN, Window

_ANSWERS = 5
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Explanation:
    """A page, which a notebook displays, and the answers on it, best first."""

    answers: list[Answer]
    html: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_text(path, self.html)

    def _repr_html_(self) -> str:
        page = html.escape(self.html)
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="width:100%;height:640px;border:0"></iframe>'


def explain(question: str, context: str | Documents, model: ModelSource | None = None) -> Explanation:
    """Show a reader's answer, its runners-up and its attention.

    Args:
        question: The question.
        context: The passage. Of a long one, the windows that gave the best answers are shown in detail.
            Of `Documents`, the passages that match the question are shown.
        model: A bundled name, a folder, a Hub id or a pipeline; by default, the reader for the question's script.
    """
    check_pair(question, context)
    if isinstance(context, Documents):
        context = "\n\n".join(passage.text for passage in context.search(question))
    network, tokenizer = _in_pytorch(model, question)
    if not isinstance(head := find_head(network), ReaderForQuestionAnswering):
        raise ValueError(f"Only R-Net, FusionNet and QANet can be explained, not {network.config.model_type}.")

    engine = torch_engine(network, tokenizer, None)
    options = Options(top_k=_ANSWERS, batch_size=8)
    (decoder,) = engine.read([(question, context)], options)
    answers = engine.answers(decoder, options)
    if not answers[0]["answer"]:
        raise ValueError("The context has no words to explain. Give some text to read.")
    sources = [decoder.source_of(answer) for answer in answers]
    windows: dict[tuple[int, int], Window] = {window.characters: window for window in sources}

    asked = engine.cutter.tokenize(question)[:DEFAULT_QUESTION_LEN]
    firsts = np.flatnonzero(asked.begins_word)
    lasts = np.append(firsts[1:], len(asked)) - 1
    data = {
        "context": context,
        "question": [question[start:end] for start, end in zip(asked.starts[firsts], asked.ends[lasts], strict=True)],
        "answers": [
            {**answer, "window": list(windows).index(window.characters)}
            for answer, window in zip(answers, sources, strict=True)
        ],
        "windows": [look_inside(head, engine.cutter, window, context) for window in windows.values()],
    }
    page = Template((_HERE / "page.html").read_text("utf-8")).substitute(
        style=(_HERE / "page.css").read_text("utf-8"),
        script=(_HERE / "page.js").read_text("utf-8"),
        question=html.escape(question),
        answer=html.escape(answers[0]["answer"]),
        model=type(network).__name__.removesuffix("ForQuestionAnswering").replace("RNet", "R-Net"),
        no_answer=f"{decoder.null_score:.1%}",
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),  # so that no text can end the script
    )
    return Explanation(answers, page)


def _in_pytorch(model: ModelSource | None, question: str) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """The PyTorch model that would answer this question. An export shows no attention, so its checkpoint is loaded."""
    if model is None or (isinstance(model, AnswersQuestions) and isinstance(model.answerer, AnswererByScript)):
        name = reader_for(question)
        if name != DEFAULT_READER or not isinstance(model, QuestionAnsweringPipeline):
            return model_and_tokenizer(name)
    if isinstance(model, OnnxReader):
        if model.checkpoint is None:
            raise ValueError('An export does not show its attention. Give its checkpoint, or use backend="torch".')
        return model_and_tokenizer(model.checkpoint)
    if isinstance(model, Pipeline):
        return model_and_tokenizer(model.model, model.tokenizer)
    return model_and_tokenizer(model)
