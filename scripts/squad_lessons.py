"""Move the teacher's logits on SQuAD's training set between its cache and one small file.

    python scripts/squad_lessons.py unpack train-v1.1.json examples/recipes/bundled/squad-lessons.npz

The file keeps the 16 likeliest starts and ends of each question, with logits rounded to sixteenths, under a hash of the
question and its context. Unpacking leaves alone any logits that the cache already has.
"""

import argparse

import numpy as np

from hf_mrc.data.examples import ExampleReader
from hf_mrc.training.teacher import Teacher
from hf_mrc.training.teacher_logits import POINT, TeacherLogits, key_of

KEPT, SCALE, ABSENT = 16, 16, 255
Pairs = list[tuple[str, str]]


def short_key(pair: tuple[str, str]) -> int:
    return int.from_bytes(key_of(pair)[:6], "little")


def pack(teacher: Teacher, pairs: Pairs, file: str) -> None:
    places = np.zeros((len(pairs), 2, KEPT), np.uint16)
    drops = np.full(places.shape, ABSENT, np.uint8)
    tops = np.zeros((len(pairs), 3), np.float16)
    for row, logits in enumerate(teacher.logits(pairs)):
        tops[row] = logits.starts["logit"][0], logits.ends["logit"][0], logits.null_logit
        for side, points in enumerate((logits.starts[:KEPT], logits.ends[:KEPT])):
            places[row, side, : len(points)] = points["character"]
            steps = (points["logit"][0] - points["logit"]) * SCALE
            drops[row, side, : len(points)] = steps.round().clip(0, ABSENT - 1)
    keys = np.array([short_key(pair) for pair in pairs], np.uint64)
    np.savez_compressed(file, places=places, drops=drops, tops=tops, keys=keys)


def unpack(teacher: Teacher, pairs: Pairs, file: str) -> None:
    stored = dict(np.load(file))
    rows = {key: row for row, key in enumerate(stored["keys"].tolist())}
    found = [(pair, rows[key]) for pair in pairs if (key := short_key(pair)) in rows]
    entries = []
    for (pair, row), cached in zip(found, teacher.cache.read([pair for pair, _ in found]), strict=True):
        *tops, null_logit = stored["tops"][row].tolist()
        sides = []
        for places, drops, top in zip(stored["places"][row], stored["drops"][row], tops, strict=True):
            points = [(at, top - drop / SCALE) for at, drop in zip(places, drops, strict=True) if drop != ABSENT]
            sides.append(np.array(points, POINT))
        entries.append((pair, cached or TeacherLogits(sides[0], sides[1], null_logit)))
    teacher.cache.write(entries)
    print(f"{file} has logits for {len(found):,} of {len(pairs):,} questions. Training computes any others.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["pack", "unpack"])
    parser.add_argument("train")
    parser.add_argument("file")
    args = parser.parse_args()
    pairs = [(each.question, each.context) for each in ExampleReader(args.train, "train")]
    (pack if args.action == "pack" else unpack)(Teacher("deepset/tinyroberta-squad2", int8=True), pairs, args.file)


if __name__ == "__main__":
    main()
