"""Train, evaluate or predict with any question-answering model. This is `hf-mrc train` as a script.

    accelerate launch examples/run_qa.py examples/recipes/fusionnet-quick.json \\
        --train_file train.json --validation_file dev.json --do_eval --output_dir my-reader

The first argument may be a recipe, and flags after it override it. See docs/training.md.
"""

import os
import sys

from hf_mrc.messages import EXPECTED_ERRORS, describe, one_line
from hf_mrc.training.run import run_training as main

if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except EXPECTED_ERRORS as error:
        if os.environ.get("HF_MRC_DEBUG"):
            raise
        sys.exit(f"run_qa.py: error: {one_line(describe(error))}")
