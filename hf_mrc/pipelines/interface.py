"""The call that a pipeline has on every backend, with the types that an editor shows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from hf_mrc.answering.answerer import Answerer
from hf_mrc.answering.calls import Context, Pair, is_table, read_call
from hf_mrc.answering.decoding import Answer
from hf_mrc.answering.engine import Engine
from hf_mrc.answering.options import CommonArguments, Options
from hf_mrc.answering.quoting import DocumentAnswer
from hf_mrc.pipelines.languages import AnswererByScript

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from hf_mrc.documents.collection import Documents

Result = Answer | list[Answer]
"""One question's result: an answer or, with `top_k` above 1, a list of them."""
Row = Mapping[str, object] | tuple[str, Context]


@dataclass
class Sample:
    """A question and its context, under the names of Transformers' `SquadExample`."""

    question_text: str
    context_text: str


class Call(NamedTuple):
    pairs: Iterable[Pair]
    options: Options
    results: Iterator[Result]


class AnswersQuestions:
    """A pipeline, on any backend."""

    options: Options
    """The defaults of each call."""

    @property
    def answerer(self) -> Answerer | AnswererByScript:
        raise NotImplementedError

    @property
    def engine(self) -> Engine:
        return self.answerer.engine

    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, question: str, context: str, *, top_k: Literal[1] = 1, **options: Unpack[CommonArguments]
    ) -> Answer: ...
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, question: str, context: Documents, *, top_k: Literal[1] = 1, **options: Unpack[CommonArguments]
    ) -> DocumentAnswer: ...
    @overload
    def __call__(
        self, question: str, context: str, *, top_k: int, **options: Unpack[CommonArguments]
    ) -> list[Answer]: ...
    @overload
    def __call__(
        self, question: str, context: Documents, *, top_k: int, **options: Unpack[CommonArguments]
    ) -> list[DocumentAnswer]: ...
    @overload
    def __call__(
        self,
        question: str | Sequence[str],
        context: Context | Sequence[Context],
        *,
        top_k: Literal[1] = 1,
        always_list: bool = False,
        **options: Unpack[CommonArguments],
    ) -> list[Answer]: ...
    @overload
    def __call__(
        self,
        inputs: Sequence[Row],
        /,
        *,
        top_k: Literal[1] = 1,
        always_list: bool = False,
        **options: Unpack[CommonArguments],
    ) -> list[Answer]: ...
    @overload
    def __call__(
        self, inputs: Iterator[Row], /, *, top_k: Literal[1] = 1, **options: Unpack[CommonArguments]
    ) -> Iterator[Answer]: ...
    @overload
    def __call__(self, *inputs: object, **options: object) -> Any: ...

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Answer one question or many. The class's own description lists the arguments."""
        pairs, options, results = self._read_call(args, kwargs)
        if not isinstance(pairs, list):
            return list(results) if options.always_list else results
        if len(pairs) == 1 and not options.always_list and not is_table(args, kwargs):
            return next(results)
        return list(results)

    def predict(self, X: Any) -> Any:
        """The call, under scikit-learn's name for it."""
        return self(X)

    def transform(self, X: Any) -> Any:
        """The same as `predict`."""
        return self(X)

    @staticmethod
    def create_sample(question: str | Sequence[str], context: str | Sequence[str]) -> Sample | list[Sample]:
        """One input for the pipeline or, from two lists, a list of them."""
        pairs, _ = read_call((question, context), {}, Options())
        samples = [Sample(asked, str(text)) for asked, text in pairs]
        return samples[0] if isinstance(question, str) and isinstance(context, str) else samples

    def _read_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        pairs, options = read_call(args, kwargs, self.options)
        return Call(pairs, options, (shaped(found, options) for found in self.answerer.answer_all(pairs, options)))


def shaped(answers: list[Answer], options: Options) -> Result:
    return answers[0] if options.top_k == 1 else answers
