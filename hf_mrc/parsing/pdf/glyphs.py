"""From the glyphs that a PDF draws to the characters that they stand for."""

from __future__ import annotations

import re
import unicodedata
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hf_mrc.parsing.pdf.layout import Box, Run

_ACCENTS = {
    ord(spacing): unicodedata.lookup(f"COMBINING {name}")
    for spacing, name in {
        "`": "GRAVE ACCENT",
        "´": "ACUTE ACCENT",
        "ˆ": "CIRCUMFLEX ACCENT",
        "^": "CIRCUMFLEX ACCENT",
        "˜": "TILDE",
        "~": "TILDE",
        "¯": "MACRON",
        "˘": "BREVE",
        "˙": "DOT ABOVE",
        "¨": "DIAERESIS",
        "˚": "RING ABOVE",
        "˝": "DOUBLE ACUTE ACCENT",
        "ˇ": "CARON",
        "¸": "CEDILLA",
        "˛": "OGONEK",
    }.items()
}
_ANY_ACCENT = re.compile(f"[{re.escape(''.join(map(chr, _ACCENTS)))}]")

# Some writers give a radical for the character that looks the same. Unicode's normal forms mend only the Kangxi ones.
_RADICALS = "⺁⺇⺎⺏⺐⺒⺓⺛⺞⺠⺩⺯⺸⺽⻁⻃⻄⻅⻆⻇⻉⻋⻑⻒⻓⻔⻗⻘⻙⻚⻛⻜⻝⻡⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲"
_LOOK_ALIKES = "厂几兀尣尢巳幺旡歺民王糹羋臼虎覀西见角角贝车長镸长门雨青韦页风飞食首马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀"
_COMPATIBLE = [0x2E9F, 0x2EF3, *range(0x2F00, 0x2FD6), *range(0xFB00, 0xFB07)]  # radicals and ligatures
_MEANT = {
    **dict.fromkeys([*range(0x20), 0x200B, 0xFEFF], ""),
    **dict.fromkeys([0x02, 0xFFFE], "-"),  # how PDFium gives a hyphen at the end of a line
    **dict.fromkeys([0x09, 0xA0], " "),
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in _COMPATIBLE},
    **dict(zip(map(ord, _RADICALS), _LOOK_ALIKES, strict=True)),
}


def spelled(drawn: str) -> str:
    """A run's text without ligatures, radicals or control codes, and with UTF-16's pairs joined."""
    if drawn.isascii() and drawn.isprintable():
        return drawn
    return drawn.encode("utf-16", "surrogatepass").decode("utf-16", "replace").translate(_MEANT).strip()


def restore_underscores(runs: list[Run], rules: list[Box]) -> None:
    """TeX draws the underscore of `max_size` as a short rule between two runs."""
    short = {(round(rule.left), round(rule.top)) for rule in rules if rule.right - rule.left < 10}
    for last, run in pairwise(runs if short else []):
        if abs(last.baseline - run.baseline) < 0.5 and 0 < run.left - last.right < 0.7 * run.size:
            x, y = round(last.right), round(run.baseline)
            if any((x + right, y + down) in short for right in (0, 1, 2) for down in (-1, 0, 1)):
                run.text, run.left, run.follows_space = f"_{run.text}", last.right, False


def compose_accents(text: str, indices: NDArray[np.intp], boxes: NDArray[np.float32]) -> tuple[str, list[int]]:
    """Put each accent that is drawn over a letter into that letter, as TeX needs.

    `boxes` are those of the characters at `indices`. Returns a text of the same length, in which such accents are
    NUL, and their positions in `indices`.
    """
    changes: dict[int, str] = {}
    composed = []
    for found in _ANY_ACCENT.finditer(text):
        accent = int(indices.searchsorted(found.start()))
        left, top, right, bottom = boxes[accent].tolist()
        for other in (accent + 1, accent - 1, *range(accent - 2, accent - 12, -1)):
            if not 0 <= other < len(indices):
                continue
            box = boxes[other].tolist()
            letter = unicodedata.normalize("NFC", text[indices[other]].replace("ı", "i") + _ACCENTS[ord(found[0])])
            if len(letter) == 1 and box[0] < (left + right) / 2 < box[2] and box[1] < bottom and top < box[3]:
                changes[int(indices[other])], changes[found.start()] = letter, "\0"
                composed.append(accent)
                if 0 < accent < len(indices) - 1 and abs(boxes[accent + 1, 0] - boxes[accent - 1, 2]) < 1:
                    # PDFium took the accent's jump for a space.
                    changes |= dict.fromkeys(range(indices[accent - 1] + 1, indices[accent + 1]), "\0")
                break
    return "".join(changes.get(index, old) for index, old in enumerate(text)) if changes else text, composed
