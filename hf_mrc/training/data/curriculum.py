"""The training windows of each epoch: mixed by weight, augmented, and batched by length."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import datasets
import numpy as np
import torch
from numpy.random import Generator, default_rng
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from hf_mrc.text.tokens import Ints
from hf_mrc.text.windows import Inputs, Window, WindowCutter
from hf_mrc.training.arguments import RecipeArguments
from hf_mrc.training.data import augmentation, formatting
from hf_mrc.training.data.articles import Articles, Row, is_short, lacks
from hf_mrc.training.data.augmentation import Sample
from hf_mrc.training.data.tables import TEXT_COLUMNS, labels
from hf_mrc.training.distillation import teacher_inputs

_BATCHES_A_POOL = 48
# Where a window without the answer comes from: its own text less the answer, another article, or else its article.
_OWN_TEXT, _OTHER_ARTICLE = 0.2, 0.12
_TRIES = 6
_DECOY = 0.7
_MOST_NEIGHBOURS, _MOST_ROWS = 4, 8


class Curriculum(TrainerCallback, torch.utils.data.Dataset[Inputs]):
    """A data set to be read in order. It is a callback too, by which it learns the epoch and the length of the run.

    An item depends on nothing but the seed, the epoch and its index, so a resumed run sees what an unbroken one would,
    and processes agree without talking. Accelerate deals the batches out in turn, so each process draws only its own.

    Args:
        sources: Each file's windows, and how often an epoch holds each of them.
        cutter: The model's cutter.
        args: The rates of the augmentations.
        length: The tokens in a window.
    """

    def __init__(
        self,
        sources: Sequence[tuple[datasets.Dataset, float]],
        cutter: WindowCutter,
        args: RecipeArguments,
        length: int,
    ) -> None:
        windows = datasets.concatenate_datasets([rows for rows, _ in sources])
        self.rows = windows.select_columns([name for name in TEXT_COLUMNS if name in windows.column_names])
        self.articles = Articles(self.rows)
        self.cutter, self.args, self.length = cutter, args, length
        self.seed = args.seed if args.data_seed is None else args.data_seed
        self._sizes = [(len(rows), max(1, round(weight * len(rows)))) for rows, weight in sources]
        self._questions = sum(wanted for _, wanted in self._sizes)
        self.processes = args.world_size
        self.batch_size = args.train_batch_size * self.processes
        self.epoch, self.total_items = 0, len(self)
        self._pool: tuple[tuple[int, ...], list[Inputs]] | None = None

    def on_epoch_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        steps_an_epoch = math.ceil(math.ceil(len(self) / self.batch_size) / args.gradient_accumulation_steps)
        self.epoch = state.global_step // steps_an_epoch
        self.total_items = round(len(self) * state.max_steps / steps_an_epoch)

    def __len__(self) -> int:
        return round(self._questions * (1 + self.args.negative_rate))

    def __getitem__(self, index: int) -> Inputs:
        if not 0 <= index < len(self):
            raise IndexError(index)
        number, place = divmod(index, self.batch_size * _BATCHES_A_POOL)
        batch, process, row = np.unravel_index(place, (_BATCHES_A_POOL, self.processes, self._own_batch_size))
        key = self.epoch, number, int(process), self.batch_size
        if self._pool is None or self._pool[0] != key:
            self._pool = key, self._draw_pool(number, int(process))
        return self._pool[1][batch * self._own_batch_size + row]

    @property
    def _own_batch_size(self) -> int:
        return self.batch_size // self.processes

    def _epoch_rows(self) -> Ints:
        """Each row as often as its file's weight says. For the fraction, each epoch draws other rows."""
        parts, first = [], 0
        for size, wanted in self._sizes:
            extra = default_rng([self.seed, self.epoch, first, 1]).permutation(size)[: wanted % size]
            parts += [first + np.tile(np.arange(size), wanted // size), first + extra]
            first += size
        return np.concatenate(parts)

    def _draw_pool(self, number: int, process: int) -> list[Inputs]:
        """One process's part of a pool of batches."""
        size, rows = self.batch_size * _BATCHES_A_POOL, self._epoch_rows()
        order = default_rng([self.seed, self.epoch]).permutation(len(self))[number * size : (number + 1) * size]
        random = default_rng([self.seed, self.epoch, number + 1, process])
        cropped_until = self.args.crop_ratio * self.total_items - (self.epoch * len(self) + number * size)
        drawn = []
        for place, item in enumerate(order):
            if place // self._own_batch_size % self.processes == process:
                is_negative = item >= len(rows)
                index = int(rows[random.integers(len(rows)) if is_negative else item])
                drawn.append(self._draw(index, random, is_negative=is_negative, is_cropped=place < cropped_until))
        if self.args.group_by_length:
            if self.processes > 1:  # all take their long batches in the same step, so that none waits for another
                random = default_rng([self.seed, self.epoch, number + 1])
            drawn.sort(key=lambda pair: pair[0])
            each, whole = self._own_batch_size, len(order) // self.batch_size
            batches = [drawn[first * each : (first + 1) * each] for first in random.permutation(whole)]
            drawn = [*itertools.chain(*batches), *drawn[whole * each :]]
        return [features for _, features in drawn]

    def _draw(self, index: int, random: Generator, *, is_negative: bool, is_cropped: bool) -> tuple[int, Inputs]:
        args, row = self.args, self.rows[index]
        sample = self._as_rows(row, is_negative, random) if random.random() < args.table_rate else None
        if sample is None:
            sample = (self._negative(index, row, random) if is_negative else None) or Sample.of(row)
            if is_cropped:
                sample = augmentation.crop(sample, args.crop_words, random)
            else:
                sample = self._among_others(sample, index, row, random)
            if random.random() < args.format_rate:
                sample = formatting.reformat(sample, row["title"], random)
        if random.random() < args.capitals_rate:
            sample = augmentation.capitalize(sample, random)
        elif random.random() < args.restyle_rate:
            sample = augmentation.restyle(sample, random)

        window, positions = self._window(sample)
        features = self.cutter.inputs(window, sample.text) | positions
        if args.teacher:
            has_answer = positions["start_positions"] != window.null_at
            features |= self._teacher_inputs(row, sample, window, has_answer)
        return self.cutter.cost(window), features

    def _teacher_inputs(self, row: Row, sample: Sample, window: Window, has_answer: bool) -> Inputs:
        """The teacher speaks for a window that holds the answer, and for a question that never had one."""
        null_logits = row["teacher_null_start"], row["teacher_null_end"]
        share = self.args.teacher_weight if row["labelled"] and not row["model_labelled"] else 1.0
        is_unanswerable = not row["answers"] and math.isfinite(null_logits[0])
        if not (has_answer or is_unanswerable) or (self.args.drop_wrong_teacher and not row["teacher_agrees"]):
            share = 0.0
        temperature, whole_words = self.args.teacher_temperature, self.cutter.whole_words
        return teacher_inputs(window, sample.teacher, share, temperature, whole_words, null_logits)

    def _window(self, sample: Sample) -> tuple[Window, dict[str, int]]:
        """An edit can outgrow one window, so this picks the first that holds the answer."""
        for window in self.cutter.cut(sample.question, sample.text, self.length):
            positions = labels(window, sample.answer or (-1, -1), self.cutter.whole_words)
            if sample.answer is None or positions["start_positions"] != window.null_at:
                break
        return window, positions

    def _negative(self, index: int, row: Row, random: Generator) -> Sample | None:
        """Text without the answer, or None if a few tries find none."""
        for choice in random.random(_TRIES):
            if choice >= _OWN_TEXT:
                if other := self.articles.other_paragraph(index, row, random, anywhere=choice > 1 - _OTHER_ARTICLE):
                    return Sample(row["question"], other)
            elif lacks((rest := augmentation.without_answer(Sample.of(row))).text, row):
                return rest
        return None

    def _among_others(self, sample: Sample, index: int, row: Row, random: Generator) -> Sample:
        """Other paragraphs of the article before and after it: one as a distractor, or several as neighbours."""
        count = int(random.random() < self.args.distractor_rate)
        if random.random() < self.args.neighbour_rate:
            count = int(random.integers(2, _MOST_NEIGHBOURS + 1))
        for _ in range(count):
            if (text := self.articles.other_paragraph(index, row, random)) and text not in sample.text:
                other = Sample(sample.question, text)
                sample = sample.then(other, " ") if random.random() < 0.5 else other.then(sample, " ")
        return sample

    def _as_rows(self, row: Row, is_negative: bool, random: Generator) -> Sample | None:
        """None unless the row has a short answer."""
        answer = row["context"][row["start"] : row["end"]]
        if row["start"] < 0 or not is_short(answer):
            return None
        others = self.articles.other_answers(row, int(random.integers(1, _MOST_ROWS)), random)
        # A row that is named like the question but cannot answer it, as "Landlord: Ada" cannot give a phone number
        if random.random() < _DECOY and (decoy := self.articles.wrong_kind_of_answer(row, random)):
            others.insert(random.integers(len(others) + 1), (row["question"], decoy))
        return formatting.as_rows(row["question"], None if is_negative else answer, others, random) if others else None
