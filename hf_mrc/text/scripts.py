"""Which characters belong to scripts that put no space between words."""

import re

HAN = ((0x3005, 0x3007), (0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))
UNSPACED = (
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3040, 0x30FF),  # kana
    (0xFF66, 0xFF9F),  # half-width kana
    *HAN,
)


def character_class(ranges: tuple[tuple[int, int], ...]) -> str:
    """The ranges as the inside of a regular expression's square brackets."""
    return "".join(f"{chr(low)}-{chr(high)}" for low, high in ranges)


HAN_CHARACTER = re.compile(f"[{character_class(HAN)}]")


def is_unspaced(character: str) -> bool:
    return not character.isascii() and any(low <= ord(character) <= high for low, high in UNSPACED)


def is_chinese_text(text: str) -> bool:
    """Whether over a third of the letters are Han."""
    return 3 * len(HAN_CHARACTER.findall(text)) > sum(map(str.isalpha, text))
