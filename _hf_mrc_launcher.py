"""Starts `hf-mrc` from outside the package, because `import hf_mrc` would first wait for PyTorch and Transformers."""

import os


def main() -> int:
    os.environ["HF_MRC_SKIP_REGISTRATION"] = "1"
    from hf_mrc.cli.main import main as run

    del os.environ["HF_MRC_SKIP_REGISTRATION"]
    return run()
