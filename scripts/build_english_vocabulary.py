"""Build the bundled English vocabulary from GloVe and the words of SQuAD's training set.

    python scripts/build_english_vocabulary.py en_core_web_lg train-v1.1.json hf_mrc/bundled/english

The bundled readers were trained with these exact tables, so rebuilding them means training again.
"""

import argparse
import json
from pathlib import Path

from hf_mrc.checkpoints.bundle import save_vocabulary
from hf_mrc.storage import new_folder
from hf_mrc.vocabulary.building import build_vocabulary, count_words
from hf_mrc.vocabulary.vectors import read_vectors

# 140,000 would make 0.3% more of a new article's words known, for half as much again in size and load time.
WORDS = 100_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("vectors", help="spaCy's en_core_web_lg 3.8.0, by name or folder")
    parser.add_argument("squad", type=Path, help="SQuAD's train-v1.1.json")
    parser.add_argument("output", help="a new folder")
    arguments = parser.parse_args()

    paragraphs = [
        each for article in json.loads(arguments.squad.read_bytes())["data"] for each in article["paragraphs"]
    ]
    counts = count_words(each["context"] for each in paragraphs)
    counts += count_words(asked["question"] for each in paragraphs for asked in each["qas"])
    vocabulary = build_vocabulary(read_vectors(arguments.vectors), counts, WORDS).quantized()
    with new_folder(arguments.output) as folder:
        save_vocabulary(vocabulary, folder)
    print(vocabulary.config_fields)


if __name__ == "__main__":
    main()
