"""Move the teacher's lessons on SQuAD's training set between its cache and one small file.

    python scripts/squad_lessons.py unpack train-v1.1.json examples/recipes/bundled/squad-lessons.npz

The file keeps the 16 likeliest starts and ends of each question, with logits rounded to sixteenths, under a hash of the
question and its context. Unpacking leaves alone any lesson that the cache already has.
"""

import argparse
from contextlib import closing

import numpy as np

from hf_mrc.data.examples import ExampleReader
from hf_mrc.training.teacher import POINT, Teacher, _key

KEPT, SCALE, ABSENT = 16, 16, 255
Pairs = list[tuple[str, str]]


def short_key(pair: tuple[str, str]) -> int:
    return int.from_bytes(_key(pair)[:6], "little")


def pack(teacher: Teacher, pairs: Pairs, file: str) -> None:
    places = np.zeros((len(pairs), 2, KEPT), np.uint16)
    drops = np.full(places.shape, ABSENT, np.uint8)
    tops = np.zeros((len(pairs), 3), np.float16)
    for row, lesson in enumerate(teacher.lessons(pairs)):
        tops[row] = lesson.starts["logit"][0], lesson.ends["logit"][0], lesson.null_logit
        for side, points in enumerate((lesson.starts[:KEPT], lesson.ends[:KEPT])):
            places[row, side, : len(points)] = points["character"]
            steps = (points["logit"][0] - points["logit"]) * SCALE
            drops[row, side, : len(points)] = steps.round().clip(0, ABSENT - 1)
    keys = np.array([short_key(pair) for pair in pairs], np.uint64)
    np.savez_compressed(file, places=places, drops=drops, tops=tops, keys=keys)


def unpack(teacher: Teacher, pairs: Pairs, file: str) -> None:
    stored = dict(np.load(file))
    rows = {key: row for row, key in enumerate(stored["keys"].tolist())}
    found = [(pair, rows[key]) for pair in pairs if (key := short_key(pair)) in rows]
    with closing(teacher._connect()) as cache, cache:
        for pair, row in found:
            *tops, null_logit = stored["tops"][row].tolist()
            sides = []
            for places, drops, top in zip(stored["places"][row], stored["drops"][row], tops, strict=True):
                points = [(at, top - drop / SCALE) for at, drop in zip(places, drops, strict=True) if drop != ABSENT]
                sides.append(np.array(points, POINT).tobytes())
            cache.execute("INSERT OR IGNORE INTO lessons VALUES (?, ?, ?, ?)", [_key(pair), *sides, null_logit])
    print(f"{file} has lessons for {len(found):,} of {len(pairs):,} questions. Training computes any others.")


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
