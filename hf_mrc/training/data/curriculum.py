"""The training windows of each epoch: cropped, retyped, joined by windows without the answer, batched by length."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from numpy.random import Generator, default_rng
from transformers import TrainerCallback

from hf_mrc.text.sentences import overlap
from hf_mrc.text.windows import Window, WindowCutter
from hf_mrc.training.arguments import RecipeArguments
from hf_mrc.training.data import augmentation
from hf_mrc.training.data.augmentation import View
from hf_mrc.training.data.tables import labels
from hf_mrc.training.distillation import teacher_inputs

_BATCHES_A_POOL = 48
_TEXT_COLUMNS = ("question", "context", "answers", "labelled", "start", "end", "teacher_starts", "teacher_ends")
# Where a window without the answer comes from: its own text less the answer, another article, or else its article.
_OWN_TEXT, _OTHER_ARTICLE = 0.2, 0.12
_CANDIDATES, _TRIES = 4, 6


class Curriculum(TrainerCallback, torch.utils.data.Dataset[dict[str, Any]]):
    """A data set to be read in order. It is a callback too, by which it learns the epoch and the length of the run.

    An item depends on nothing but the seed, the epoch and its index, so a resumed run sees what an unbroken one would,
    and processes agree without talking.
    """

    def __init__(self, windows: Dataset, cutter: WindowCutter, args: RecipeArguments, length: int) -> None:
        self.rows = windows.select_columns([name for name in _TEXT_COLUMNS if name in windows.column_names])
        self.cutter, self.args, self.length = cutter, args, length
        titles = windows.data.column("title").combine_chunks().dictionary_encode().indices.to_numpy()
        self._by_article = np.argsort(titles, kind="stable")
        self._titles, self._article_edges = titles, np.concatenate([[0], np.bincount(titles).cumsum()])
        self.batch_size = args.train_batch_size * args.world_size
        self.epoch, self.total_items = 0, len(self)
        self._pool: tuple[tuple[int, int], list[dict[str, Any]]] | None = None

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        steps_an_epoch = math.ceil(math.ceil(len(self) / self.batch_size) / args.gradient_accumulation_steps)
        self.epoch = state.global_step // steps_an_epoch
        self.total_items = round(len(self) * state.max_steps / steps_an_epoch)

    def __len__(self) -> int:
        return round(len(self.rows) * (1 + self.args.negative_rate))

    def __getitem__(self, index: int) -> dict[str, Any]:
        if not 0 <= index < len(self):
            raise IndexError(index)
        number, place = divmod(index, self.batch_size * _BATCHES_A_POOL)
        if self._pool is None or self._pool[0] != (self.epoch, number):
            self._pool = (self.epoch, number), self._draw_pool(number)
        return self._pool[1][place]

    def _draw_pool(self, number: int) -> list[dict[str, Any]]:
        seed = self.args.seed if self.args.data_seed is None else self.args.data_seed
        size = self.batch_size * _BATCHES_A_POOL
        order = default_rng([seed, self.epoch]).permutation(len(self))[number * size : (number + 1) * size]
        random = default_rng([seed, self.epoch, number + 1])
        done = self.epoch * len(self) + number * size
        cropped_until = self.args.crop_ratio * self.total_items - done
        drawn = [self._draw(int(item), place < cropped_until, random) for place, item in enumerate(order)]
        if self.args.group_by_length:
            drawn.sort(key=lambda pair: pair[0])
            whole = len(drawn) // self.batch_size
            starts = [*(random.permutation(whole) * self.batch_size), whole * self.batch_size]
            drawn = [pair for start in starts for pair in drawn[start : start + self.batch_size]]
        return [features for _, features in drawn]

    def _draw(self, item: int, cropped: bool, random: Generator) -> tuple[int, dict[str, Any]]:
        args = self.args
        index = item if item < len(self.rows) else int(random.integers(len(self.rows)))
        row = self.rows[index]
        view = View.of(row)
        if item >= len(self.rows):
            view = self._negative(index, row, random) or view
        if cropped:
            view = augmentation.crop(view, args.crop_words, random)
        elif random.random() < args.distractor_rate and (other := self._other_paragraph(index, row, random)):
            view = view.then(other, " ") if random.random() < 0.5 else other.then(view, " ")
        if random.random() < args.capitals_rate:
            view = augmentation.capitalize(view, random)
        elif random.random() < args.restyle_rate:
            view = augmentation.restyle(view, random)

        window, positions = self._window(view)
        features = self.cutter.inputs(window, view.text) | positions
        if args.teacher:
            share = args.teacher_weight if row["labelled"] else 1.0
            taught = positions["start_positions"] != window.null_at
            features |= teacher_inputs(
                window, view.teacher, share * taught, args.teacher_temperature, self.cutter.whole_words
            )
        return self.cutter.cost(window), features

    def _window(self, view: View) -> tuple[Window, dict[str, int]]:
        """An edit can outgrow one window, so this picks the first that holds the answer."""
        for window in self.cutter.cut(view.question, view.text, self.length):
            positions = labels(window, view.answer or (-1, -1), self.cutter.whole_words)
            if view.answer is None or positions["start_positions"] != window.null_at:
                break
        return window, positions

    def _negative(self, index: int, row: dict[str, Any], random: Generator) -> View | None:
        """Text without the answer, or None if a few tries find none."""
        for choice in random.random(_TRIES):
            if choice >= _OWN_TEXT:
                if other := self._other_paragraph(index, row, random, anywhere=choice > 1 - _OTHER_ARTICLE):
                    return other
            elif _lacks((rest := augmentation.without_answer(View.of(row))).text, row):
                return rest
        return None

    def _other_paragraph(
        self, index: int, row: dict[str, Any], random: Generator, anywhere: bool = False
    ) -> View | None:
        """Of a few paragraphs that lack the answer, the one most like the question."""
        low, high = (0, len(self.rows)) if anywhere else self._article_edges[self._titles[index] :][:2]
        picks = self._by_article[random.integers(low, high, size=1 if anywhere else _CANDIDATES)]
        texts = [text for text in self.rows[picks.tolist()]["context"] if text != row["context"] and _lacks(text, row)]
        best = max(texts, key=lambda text: overlap(row["question"], text), default=None)
        return None if best is None else View(row["question"], best)


def _lacks(text: str, row: dict[str, Any]) -> bool:
    return bool(text.strip()) and not any(answer.lower() in text.lower() for answer in row["answers"])
