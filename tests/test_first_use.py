"""A first use, with an empty home folder, opens no socket and writes only into our cache.

ONNX Runtime's telemetry is native code, which Python's audit hooks cannot see, so `strace` watches the process.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, C, Q, python

COMMAND = [sys.executable, "-m", "hf_mrc"]
USES = {
    "a line of text": [*COMMAND, "answer", "-q", Q, "-c", C],
    "files, with a reader that is exported first": [*COMMAND, "answer", "-q", Q, "notes.txt", "--model", "qanet"],
    "Python": [sys.executable, "-c", f"import hf_mrc; print(hf_mrc.pipeline()({Q!r}, hf_mrc.Documents('.')))"],
}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.parametrize("use", USES)
def test_no_socket_is_opened_and_only_our_cache_is_written(use, tmp_path):
    home, work, temporary = (tmp_path / name for name in ("home", "work", "temporary"))
    for folder in (home, work, temporary):
        folder.mkdir()
    (work / "notes.txt").write_text(C)
    settings = {"HOME": home, "TMPDIR": temporary, "PYTHONPATH": ROOT, "PATH": os.environ["PATH"]}
    settings |= {"PYTHONDONTWRITEBYTECODE": "1", "OMP_NUM_THREADS": "1", "USER": "mira"}
    # Each attempt at a socket is recorded and made to fail, so that not even a failing test reaches the network.
    strace = ["strace", "-f", "--seccomp-bpf", "-o", tmp_path / "calls", "-e", "trace=socket,openat,mkdir"]
    strace += ["-e", "inject=socket:error=EACCES"]
    done = subprocess.run([*strace, *USES[use]], cwd=work, env=settings, capture_output=True, text=True)
    assert "Tartu" in done.stdout, done.stderr

    calls = (tmp_path / "calls").read_text().splitlines()
    assert [call for call in calls if " socket(" in call] == []
    changes = [call for call in calls if re.search(r"O_CREAT|O_WRONLY|O_RDWR| mkdir\(", call) and "= -1" not in call]
    cache = home / ".cache" / "huggingface" / "hf_mrc"
    paths = {work / re.findall('"(.*?)"', call)[0] for call in changes} - set(cache.parents)
    allowed = cache, temporary, "/dev"
    assert [path for path in paths if not any(map(path.is_relative_to, allowed))] == []
    assert [path for path in temporary.rglob("*") if path.is_file()] == []


def test_the_first_answers_in_both_languages_need_no_pytorch_and_no_cache(tmp_path):
    code = f"""
import sys, hf_mrc
found = hf_mrc.pipeline()([({Q!r}, {C!r}), ("故宫位于哪里？", "故宫位于北京。")])
print([each["answer"] for each in found] == ["Tartu", "北京"])
print("torch" in sys.modules)
"""
    assert python(code, env=os.environ | {"HF_MRC_CACHE": str(tmp_path / "cache")}).split() == ["True", "False"]
    assert not (tmp_path / "cache").exists()
