"""HTML, as the text that a browser would show, less its navigation."""

from __future__ import annotations

import re
from collections import ChainMap
from html import unescape

from hf_mrc.parsing.blocks import Content
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.drafts import BOLD, HIDDEN, LINK, PREFORMATTED, STRUCK
from hf_mrc.parsing.source_map import Segment

# `html.parser` gives no offsets within text, and takes quadratic time over unclosed tags. Here each runs to the end.
_MARKUP = re.compile(
    r"""<(?P<slash>/?)(?P<tag>[a-zA-Z][^\s/>]*)(?P<attributes>(?:[^>=]+|=\s*"[^"]*"|=\s*'[^']*'|=)*)(?:>|\Z)"""
    r"|<!--(?:-?>|.*?(?:-->|\Z))|<[!?][^>]*(?:>|\Z)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_ENTITY = r"&(?:#\w{1,8}|\w{2,32});?"
_CHANGED = re.compile(rf"{_ENTITY}|[ \t\r\n\f]{{2,}}")
_CHANGED_IN_CODE = re.compile(_ENTITY)
_AS_SPACES = str.maketrans("\t\r\n\f", "    ")

VOID_TAGS = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_RAW_TAGS = {"script", "style", "title", "textarea"}
_UNSEEN_TAGS = {"template", "noscript", "svg", "nav", "select", "iframe", "video", "audio", "rt", "rp", "annotation"}
_PAGE_TAGS = {"html", "body", "main"}
_INLINE_TAGS = {"span", "a", "b", "i", "em", "strong", "font", "sup", "small", "td", "th"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_NAVIGATION = {
    *("navigation", "doc-toc", "doc-index", "doc-backlink", "doc-noteref", "noteref", "menubar", "toc"),
    *("table-of-contents", "navbar", "navheader", "navfooter", "navbox", "breadcrumb", "breadcrumbs", "headerlink"),
    *("skip-link", "mw-editsection", "indextable", "indexdiv", "footnote-reference", "footnote-ref", "footnote-back"),
}
_HIDING_CLASSES = {"hidden", "d-none", "sr-only", "visually-hidden"}
_NOTE_CLASSES = {"note", "tip", "warning", "caution", "important", "admonition"}
_COLLAPSED = re.compile(
    r"faq|answer|accordion|collaps|panel|\btab|toggle|expand|spoiler|until-found|:(?:block|flex)|-block"
)
_CSS_STYLES = {
    HIDDEN: re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|font-size\s*:\s*0(?![.\d])"),
    STRUCK: re.compile(r"line-through"),
    BOLD: re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)"),
}
_RAISED = re.compile(r"vertical-align\s*:\s*super")
_MATH_SIGNS = {"msup": "^", "mfrac": "/"}  # written between the two parts of these MathML elements
_LIST_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_NUMBER = re.compile(r"-?\d{1,9}")
_UNNUMBERED = re.compile(r"list-style(?:-type)?\s*:\s*none")
_EXTERNAL = re.compile(r"[a-zA-Z][\w+.-]*:|//")


class HtmlReader:
    """Passes HTML to a builder. It may come in several parts, as it does within Markdown."""

    def __init__(self, builder: BlockBuilder, rules: dict[str, str] | None = None) -> None:
        self.title = ""
        self._builder = builder
        self._rules = ChainMap({}, rules or {})  # the declarations of each selector of the page's style sheets
        self._toggled: set[str] = set()  # the ids that a link or a button has pointed to
        self._aliases: dict[str, list[str]] = {}  # for each tag, what its open elements are called in the builder
        self._is_in_note = self._has_sibling = False

    def read(self, html: str, offset: int = 0) -> None:
        """Read `html`, which stands at `offset` in the file."""
        position = 0
        while markup := _MARKUP.search(html, position):
            if markup.start() > position:
                self._text(html[position : markup.start()], offset + position)
            position = markup.end()
            if not markup["tag"]:
                continue
            tag, attributes = markup["tag"].lower(), markup["attributes"]
            is_empty = tag in VOID_TAGS or (
                attributes.endswith("/") and not re.search(r"=[^\s\"']+$", attributes[-200:])
            )
            if tag == "br":
                self._builder.line_break(offset + markup.start(), offset + position)
            elif markup["slash"]:
                self._close(tag)
            elif tag in _RAW_TAGS and not is_empty:
                position = self._read_raw(tag, html, position)
            else:
                self._open(tag, attributes, Segment(markup[0], offset + markup.start(), offset + position))
                if is_empty:
                    self._close(tag)
        self._text(html[position:], offset + position)

    def _read_raw(self, tag: str, html: str, start: int) -> int:
        """Read an element that holds no tags, and return where it ends."""
        closing = re.compile(f"</{tag}", re.IGNORECASE).search(html, start)
        end = closing.start() if closing else len(html)
        if tag == "title" and not self._builder.state.style & HIDDEN:
            self.title = self.title or " ".join(unescape(html[start:end]).split())
        elif tag == "style":
            self._rules.update(style_rules(html[start:end]))
        return end

    def _text(self, text: str, offset: int) -> None:
        is_code = self._builder.state.style & PREFORMATTED
        spaced = text if is_code else text.translate(_AS_SPACES)
        position = 0
        for found in (_CHANGED_IN_CODE if is_code else _CHANGED).finditer(text):
            start, end = found.span()
            is_entity = text[start] == "&"
            kept = start if is_entity else start + 1
            self._builder.text(Segment(spaced[position:kept], offset + position, offset + kept))
            position = end
            if is_entity and (character := unescape(found[0])) != found[0]:
                self._builder.text(Segment(character, offset + start, offset + end))
            elif is_entity:  # as in AT&T
                position = start
        self._builder.text(Segment(spaced[position:], offset + position, offset + len(text)))

    def _open(self, tag: str, written: str, markup: Segment) -> None:
        attributes = {name.lower(): "".join(value) for name, *value in _ATTRIBUTE.findall(written)} if written else {}
        classes = attributes.get("class", "").split()
        css = attributes.get("style", "").lower()
        if attributes and self._rules:
            selectors = [f"#{attributes.get('id')}", *(f"{prefix}.{name}" for name in classes for prefix in ("", tag))]
            css += ";".join(self._rules.get(selector, "") for selector in selectors)
        style = self._style(tag, attributes, classes, css) if attributes else 0
        if tag in _UNSEEN_TAGS:
            style |= HIDDEN
        alias = "h" if tag in _HEADINGS else "sup" if css and tag == "span" and _RAISED.search(css) else tag
        # The title of a note is often written as a heading, but it does not start a section.
        if self._is_in_note and (alias == "h" or "admonition-title" in classes):
            alias, style = "p", style | BOLD
        self._is_in_note = not _NOTE_CLASSES.isdisjoint(classes) and tag in ("div", "aside")
        self._aliases.setdefault("h" if tag in _HEADINGS else tag, []).append(alias)
        span = (_span(attributes, "colspan"), _span(attributes, "rowspan")) if tag in ("td", "th") else (1, 1)
        parent = self._builder.innermost_tag()
        if parent in _MATH_SIGNS and self._has_sibling:
            self._builder.text(Segment.inserted(_MATH_SIGNS[parent]))
        self._has_sibling = False
        self._builder.open(alias, style, _HEADINGS.get(tag, 0), span=span)
        if not self._builder.state.style & (HIDDEN | STRUCK):
            self._read_attributes(tag, attributes, css, markup)

    def _read_attributes(self, tag: str, attributes: dict[str, str], css: str, markup: Segment) -> None:
        """Pass on what shows without being text: a list's numbers, a box's state and a picture's description."""
        if tag == "ol" and "reversed" not in attributes and not _UNNUMBERED.search(css):
            start = _NUMBER.fullmatch(attributes.get("start", ""))
            form = _LIST_FORMS.get(attributes.get("type", ""), "decimal")
            self._builder.number_items(int(start[0]) if start else 1, form)
        elif tag == "li" and (value := _NUMBER.fullmatch(attributes.get("value", ""))):
            self._builder.renumber_item(int(value[0]))
        elif tag == "input" and attributes.get("type", "").lower() == "checkbox":
            self._builder.checkbox("checked" in attributes, markup.start, markup.end)
        elif tag == "img" and (alt := attributes.get("alt", "").strip()):
            position = markup.start + markup.text.index(alt)
            self._builder.picture(Segment(unescape(alt), position, position + len(alt)))

    def _close(self, tag: str) -> None:
        aliases = self._aliases.get("h" if tag in _HEADINGS else tag)
        if aliases and tag not in _PAGE_TAGS:
            self._builder.close(aliases.pop())
        self._has_sibling = True

    def _style(self, tag: str, attributes: dict[str, str], classes: list[str], css: str) -> int:
        style = sum(bit for bit, pattern in _CSS_STYLES.items() if pattern.search(css)) if css else 0
        if "hidden" in attributes or not _HIDING_CLASSES.isdisjoint(classes):
            style |= HIDDEN
        if tag in _PAGE_TAGS:  # a script would show it
            return 0
        if style & HIDDEN and self._is_collapsed(tag, attributes):
            style &= ~HIDDEN
        if tag not in _HEADINGS:
            roles = [*classes, attributes.get("role"), attributes.get("epub:type")]
            if not _NAVIGATION.isdisjoint(roles) or attributes.get("id") in ("toc", "TOC"):
                style |= HIDDEN
        target = attributes.get("aria-controls") or attributes.get("data-target") or attributes.get("href", "")
        self._toggled.add(target.removeprefix("#"))
        if "aria-expanded" in attributes or "aria-controls" in attributes:  # the question above a collapsed answer
            return style | BOLD
        return style | link_style(attributes.get("href", ""))

    def _is_collapsed(self, tag: str, attributes: dict[str, str]) -> bool:
        """Whether a hidden element is one that a reader opens with a click, such as an answer in a FAQ."""
        if _COLLAPSED.search(" ".join(attributes.get(name, "") for name in ("class", "id", "role", "hidden")).lower()):
            return True
        is_toggled = bool(attributes.get("id")) and attributes["id"] in self._toggled
        is_answer = tag not in _INLINE_TAGS and self._builder.last_text().endswith(("?", "？"))
        return is_toggled or is_answer or tag == "dd"


def link_style(target: str) -> int:
    return LINK if target and not _EXTERNAL.match(target) else 0


def _span(attributes: dict[str, str], name: str) -> int:
    """A cell's `colspan` or `rowspan`. A `rowspan` of 0 reaches to the table's end."""
    digits = re.match(r"\s*(\d{1,6})", attributes.get(name, ""))
    return (int(digits[1]) or (1 if name == "colspan" else 10**6)) if digits else 1


def style_rules(css: str) -> dict[str, str]:
    """Each selector of a style sheet with its declarations, less those that only hold for print or small screens."""
    rules: dict[str, str] = {}
    depth, selectors = 0, ""
    for text, brace in re.findall(r"([^{}]*)([{}]|\Z)", re.sub(r"/\*.*?(?:\*/|\Z)|<!--", "", css, flags=re.DOTALL)):
        if brace == "{":
            depth, selectors = depth + 1, text.rpartition(";")[2]
        elif brace == "}":
            if depth == 1 and len(selectors) + len(text) < 2000:
                rules.update((selector.strip(), text.lower()) for selector in selectors.split(","))
            depth, selectors = max(depth - 1, 0), ""
    return rules


def read_html(source: str) -> Content:
    builder = BlockBuilder()
    reader = HtmlReader(builder)
    reader.read(source)
    return Content(source, builder.finish(), reader.title)
