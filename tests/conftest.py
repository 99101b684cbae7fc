import os
import tempfile

# Before anything imports the libraries that read these. Subprocesses inherit them.
_CACHE = tempfile.TemporaryDirectory(prefix="hf-mrc-tests-")
os.environ.update(HF_MRC_CACHE=_CACHE.name, OMP_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
os.environ.update(HF_MODULES_CACHE=f"{_CACHE.name}/modules", HF_DATASETS_CACHE=f"{_CACHE.name}/datasets")

import pytest  # noqa: E402
from helpers import ARCHITECTURES, save, tiny_reader, toy_rows, write_jsonl  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def full_precision():
    """Transformers 4 keeps a run's --bf16 in the environment, where the next test's run would find it."""
    yield
    os.environ.pop("ACCELERATE_MIXED_PRECISION", None)


@pytest.fixture(scope="session")
def tiny_folders(tmp_path_factory):
    """An untrained checkpoint of each architecture."""
    return {name: save(*tiny_reader(name), tmp_path_factory.mktemp(name)) for name in ARCHITECTURES}


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    return write_jsonl(tmp_path_factory.mktemp("data") / "toy.jsonl", toy_rows())
