"""The number of a list item, in figures, letters or numerals."""

from __future__ import annotations

from string import ascii_lowercase

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9}
_ROMAN |= {"v": 5, "iv": 4, "i": 1}
_CHINESE_DIGITS = " 一二三四五六七八九"


def numeral(number: int, form: str) -> str:
    """Write a number in a form that Word names, such as "decimal", "lowerLetter" or "upperRoman"."""
    text = str(number)
    if form.endswith("Letter") and 0 < number < 1000:
        text = ascii_lowercase[(number - 1) % 26] * ((number + 25) // 26)
    elif form.endswith("Roman") and 0 < number < 4000:
        text = ""
        for letters, worth in _ROMAN.items():
            count, number = divmod(number, worth)
            text += letters * count
    elif form.startswith(("chineseCounting", "japaneseCounting", "taiwaneseCounting")) and 0 < number < 100:
        tens, units = divmod(number, 10)
        text = f"{_CHINESE_DIGITS[tens] if tens > 1 else ''}{'十' if tens else ''}{_CHINESE_DIGITS[units]}".strip()
    elif form == "decimalZero":
        text = text.zfill(2)
    elif form == "none":
        text = ""
    return text.upper() if form.startswith("upper") else text
