"""Threads that share a reader's windows give what one thread gives."""

import random
import shutil
import time

import numpy as np
import pytest
from helpers import C, Q, tiny_reader

import hf_mrc
from hf_mrc.backends.threads import map_in_threads
from hf_mrc.exporting.export import export


def test_a_list_on_several_threads_gives_each_questions_own_answer():
    chance = random.Random(0)
    pairs = [(Q, " ".join(chance.choices(C.split(), k=chance.choice([5, 80, 700, 3000])))) for _ in range(30)]
    alone = hf_mrc.pipeline(num_threads=1, top_k=3)
    assert hf_mrc.pipeline(num_threads=3, top_k=3)(pairs) == [alone(*pair) for pair in pairs]


def test_a_second_thread_answers_after_the_export_is_removed(tmp_path):
    export(*tiny_reader("fusionnet"), tmp_path / "export")
    engine = hf_mrc.OnnxReader(tmp_path / "export").engine
    batch = engine.cutter.pad([engine.cutter.inputs(next(engine.cutter.cut(Q, C)), C)])
    expected = engine.run(batch)
    shutil.rmtree(tmp_path / "export")
    with engine.run._running:  # as while another thread runs
        np.testing.assert_array_equal(engine.run(batch), expected)


def test_an_error_on_a_thread_is_raised_and_the_waiting_work_is_dropped():
    started = []

    def work(number):
        started.append(number)
        time.sleep(0.01)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        list(map_in_threads(work, range(1000), 2))
    assert len(started) < 1000
