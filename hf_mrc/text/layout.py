"""The numbering of token ids, which the tokenizer and the models share. Changing it needs a new format version.

0, 1, 2      [PAD], [CLS], [SEP]
3 to 258     a byte that begins a word
259 to 514   a byte that continues a word
515 on       a known word of two bytes or more
"""

SPECIAL_TOKENS = ("[PAD]", "[CLS]", "[SEP]")
PAD, CLS, SEP = range(3)
FIRST_BYTE = 3
NEXT_BYTE = FIRST_BYTE + 256
FIRST_WORD = NEXT_BYTE + 256

SPELLING_BYTES = 24
"""How much of a word's UTF-8 form a model sees. A byte is stored plus one, so that 0 can pad."""

UNKNOWN_ROW = 0
"""The vector row of a word that has no vector."""
