"""What a Word file keeps apart from its text: styles, and the automatic numbers of clauses and lists."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

from hf_mrc.parsing.numerals import numeral
from hf_mrc.parsing.office import attribute, whole_number

_LONGEST_INHERITANCE = 20


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get("styleId"): style for style in root.iter("style")}
        self._inherited: dict[tuple[str | None, str], str | None] = {}

    def name(self, style_id: str | None) -> str:
        return attribute(self._styles.get(style_id), "name") or style_id or ""

    def value(self, style_id: str | None, path: str) -> str | None:
        """A property of a style, or of the nearest one that it is based on."""
        if (style_id, path) not in self._inherited:
            style, value = self._styles.get(style_id), None
            for _ in range(_LONGEST_INHERITANCE):
                if style is None or (value := attribute(style, path)) is not None:
                    break
                style = self._styles.get(attribute(style, "basedOn") or "")
            self._inherited[style_id, path] = value
        return self._inherited[style_id, path]


class Numbering:
    """Counts numbered paragraphs as Word does."""

    def __init__(self, root: Element) -> None:
        definitions = {definition.get("abstractNumId"): definition for definition in root.findall("abstractNum")}
        by_style = {attribute(definition, "styleLink"): definition for definition in definitions.values()}
        self._levels: dict[str, dict[int, Element]] = {}
        self._counters: dict[str, dict[int, int]] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        shared: dict[Element, dict[int, int]] = {}  # lists with one definition continue each other
        for numbering in root.findall("num"):
            list_id = numbering.get("numId", "")
            definition = definitions.get(attribute(numbering, "abstractNumId"), Element(""))
            definition = by_style.get(attribute(definition, "numStyleLink") or "", definition)
            levels = [*definition.iter("lvl"), *numbering.iter("lvl")]
            self._levels[list_id] = {whole_number(level.get("ilvl")): level for level in levels}
            self._counters[list_id] = shared.setdefault(definition, {})
            for override in numbering.findall("lvlOverride"):
                if start := attribute(override, "startOverride"):
                    self._restarts[list_id, whole_number(override.get("ilvl"))] = whole_number(start)

    def next_label(self, list_id: str, depth: int) -> str | None:
        """Count a paragraph and return its label, such as `2.1`: "" for a bullet, and None if it shows no mark."""
        levels = self._levels.get(list_id, {})
        if depth not in levels:
            return None
        counters = self._counters[list_id]

        def start(level: int) -> int:
            return whole_number(attribute(levels.get(level), "start"), 1)

        def number(placeholder: re.Match[str]) -> str:
            level = int(placeholder[1]) - 1
            form = "decimal" if levels[depth].find("isLgl") is not None else attribute(levels.get(level), "numFmt")
            return numeral(counters.get(level, start(level)), form or "decimal")

        counters[depth] = self._restarts.pop((list_id, depth), counters.get(depth, start(depth) - 1) + 1)
        for deeper in [level for level in counters if level > depth]:
            del counters[deeper]
        template = (attribute(levels[depth], "lvlText") or "")[:100]
        if attribute(levels[depth], "numFmt") == "bullet":
            return "" if template.strip() else None
        return re.sub(r"%([1-9])", number, template).strip() or None
