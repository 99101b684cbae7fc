"""Threads that share a reader's windows give what one thread gives."""

import pickle
import random
import shutil
import threading
import time

import numpy as np
import pytest
from helpers import C, Q, python, tiny_reader

import hf_mrc
from hf_mrc.backends.onnx import OnnxRun
from hf_mrc.backends.threads import map_in_threads
from hf_mrc.exporting.export import export


def test_a_list_on_several_threads_gives_each_questions_own_answer():
    chance = random.Random(0)
    pairs = [(Q, " ".join(chance.choices(C.split(), k=chance.choice([5, 80, 700, 3000])))) for _ in range(30)]
    alone = hf_mrc.pipeline(num_threads=1, top_k=3)
    assert hf_mrc.pipeline(num_threads=3, top_k=3)(pairs) == [alone(*pair) for pair in pairs]


def test_a_lists_windows_run_at_the_same_time(monkeypatch):
    barrier, run = threading.Barrier(3, timeout=30), OnnxRun._run

    def run_together(self, inputs):
        barrier.wait()
        return run(self, inputs)

    monkeypatch.setattr(OnnxRun, "_run", run_together)
    assert len(hf_mrc.pipeline(num_threads=3)([(Q, C)] * 6)) == 6


def test_a_pickled_pipeline_takes_the_threads_of_the_process_that_loads_it(monkeypatch):
    pickled = pickle.dumps(hf_mrc.pipeline("fusionnet"))
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    assert pickle.loads(pickled).engine.run.row_threads == 7


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_second_thread_gives_the_same_logits_after_the_export_has_gone(tmp_path, is_replaced):
    export(*tiny_reader("fusionnet"), tmp_path / "export")
    engine = hf_mrc.OnnxReader(tmp_path / "export").engine
    batch = engine.cutter.pad([engine.cutter.inputs(next(engine.cutter.cut(Q, C)), C)])
    expected = engine.run(batch)
    shutil.rmtree(tmp_path / "export")
    if is_replaced:
        export(*tiny_reader("rnet"), tmp_path / "export")
    with engine.run._busy:  # as while another thread runs
        np.testing.assert_array_equal(engine.run(batch), expected)


def test_a_thread_that_outlives_the_main_one_answers_a_list():
    program = f"""
import threading, hf_mrc
ask = hf_mrc.pipeline("fusionnet", num_threads=2)
def job():
    threading.main_thread().join()
    print(len(ask([({Q!r}, {C!r})] * 8)))
threading.Thread(target=job).start()
"""
    assert python(program).strip() == "8"


def test_an_error_on_a_thread_is_raised_and_the_waiting_work_is_dropped():
    started = []

    def work(number):
        started.append(number)
        time.sleep(0.01)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        list(map_in_threads(work, range(1000), 2))
    assert len(started) < 1000
