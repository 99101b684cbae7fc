"""The catalog of a saved index: a table, sorted by key, of each entry's row in the store and its checksums.

The entries' summaries lie beside it in the same order. They are ten times as large and a question needs few, so they
are mapped into memory, and each is checked as it is used.
"""

from __future__ import annotations

import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hf_mrc.documents.store import Store

Catalog = NDArray[np.void]
Summaries = NDArray[np.void]

CATALOG, SUMMARIES = "catalog.npy", "summaries.bin"
_COLUMNS = [("key", "i8"), ("row", "i8"), ("summary", "u4"), ("terms", "u4"), ("passage", "u4")]


def make_catalog(store: Store, rows: NDArray[np.int64]) -> tuple[Catalog, Summaries]:
    """The catalog of one or more rows of the store."""
    records, summaries = [], []
    for row, entry in zip(rows.tolist(), store.entries(rows.tolist()), strict=True):
        records.append((entry.key, row, *map(zlib.crc32, (entry.summary, entry.terms + entry.units, entry.passage))))
        summaries.append(entry.summary)
    catalog = np.array(records, _COLUMNS)
    order = catalog["key"].argsort(kind="stable")
    return catalog[order], np.array(summaries, f"V{len(summaries[0])}")[order]


def save_catalog(folder: Path, catalog: Catalog, summaries: Summaries) -> None:
    np.save(folder / CATALOG, catalog)
    (folder / SUMMARIES).unlink(missing_ok=True)  # and not written over, since another process may have mapped it
    summaries.tofile(folder / SUMMARIES)


def load_catalog(folder: Path) -> tuple[Catalog, Summaries]:
    catalog = np.load(folder / CATALOG)
    data = np.asarray(np.memmap(folder / SUMMARIES, mode="r"))
    return catalog, data.view(f"V{len(data) // len(catalog)}")
