"""reStructuredText, with the roles and directives that Sphinx adds to it."""

from __future__ import annotations

import re
import textwrap
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Parser

from hf_mrc import limits
from hf_mrc.parsing.blocks import Content
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.source_map import Segment

_TAGS = {
    **dict.fromkeys(("bullet_list", "enumerated_list"), "ul"),
    **dict.fromkeys(("definition_list", "field_list", "option_list"), "dl"),
    **dict.fromkeys(("term", "field_name", "option_group"), "dt"),
    **dict.fromkeys(("definition", "field_body", "description"), "dd"),
    **dict.fromkeys(("literal_block", "doctest_block", "math_block"), "pre"),
    **dict.fromkeys(("paragraph", "line", "caption", "rubric", "attribution", "title"), "p"),
    "list_item": "li",
    "strong": "b",
    "literal": "code",
    "superscript": "sup",
    "table": "table",
    "thead": "thead",
    "row": "tr",
    "entry": "td",
}
_NOT_TEXT = {"comment", "substitution_definition", "footnote_reference", "citation_reference", "label", "raw"}
_ROLE = re.compile(r":[\w:.+-]+:`[~!]?([^`<]*?)(?: ?<[^`]*>)?`")
_DIRECTIVE = re.compile(r"\.\. +(?:\w+:)?([\w-]+) ?::(.*)((?:\n +\S.*)*)")
_CODE_DIRECTIVES = {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "productionlist"}
_UNSEEN_DIRECTIVES = re.compile(r"toctree|index|highlight|.*module|auto.*|.*include|raw|image|test.*|.*author|meta")
_SEARCH_WINDOW = 20_000  # characters


class _RestructuredReader:
    """Walks docutils' tree, which has no offsets, and finds each text in the source by searching on from the last."""

    def __init__(self, source: str) -> None:
        self.builder = BlockBuilder()
        self._source = source
        self._cursor = self._row_start = 0
        self._settings = frontend.get_default_settings(Parser)
        self._settings.file_insertion_enabled = False  # so `include` and `raw` open no file and no address
        self._settings.report_level = self._settings.halt_level = 5
        self._settings.syntax_highlight = "none"
        self._settings.line_length_limit = len(source) + 8000

    def read(self, text: str, level: int = 0) -> None:
        document = utils.new_document("", self._settings)
        Parser().parse(text, document)
        self._read_node(document, level)

    def _read_node(self, node: Any, level: int) -> None:
        name = node.tagname
        if isinstance(node, nodes.Text):
            self._write(node.astext())
        elif name == "problematic":  # a role that docutils does not know
            role = _ROLE.fullmatch(node.astext())
            self._write(role[1] if role else node.astext())
        elif name == "system_message":
            for directive in node.findall(nodes.literal_block):
                self._read_directive(directive.astext(), level)
        elif name == "option_group":
            with self.builder.element("dt"):
                self._write(node.astext())
        elif name == "substitution_reference" and node["refname"] in node.document.substitution_defs:
            self._write(node.document.substitution_defs[node["refname"]].astext())
        elif name not in _NOT_TEXT and not (name == "topic" and "contents" in node["classes"]):
            self._read_element(node, level + (name == "section"))

    def _read_element(self, node: Any, level: int) -> None:
        tag = _TAGS.get(node.tagname, "span")
        if node.tagname == "title":
            tag = {"section": "h", "table": "caption"}.get(node.parent.tagname, tag)
        elif tag == "tr":
            self._row_start = self._cursor
        elif tag == "td":  # the lines of a row's cells stand side by side
            self._cursor = self._row_start
        elif node.tagname == "classifier":
            self.builder.text(Segment.inserted(": "))
        with self.builder.element(tag, level=level, span=(node.get("morecols", 0) + 1, node.get("morerows", 0) + 1)):
            for child in node.children:
                self._read_node(child, level)

    def _read_directive(self, text: str, level: int) -> None:
        """Read a directive that docutils does not know: `.. option:: --all` defines a term by its body."""
        directive = _DIRECTIVE.match(text)
        if not directive:  # a table or a title that is not well formed
            if any(map(str.isalnum, text)) and text[:1] in "+=":
                with self.builder.element("pre"):
                    self._write(text)
            return
        name, argument = directive[1], directive[2].strip()
        lines = [line for line in directive[3].split("\n") if not line.lstrip().startswith(":")]
        body = textwrap.dedent("\n".join(lines) + "\n" + text[directive.end() :])
        if name in _CODE_DIRECTIVES:
            with self.builder.element("pre"):
                self._write(body.strip("\n"))
        elif name in ("versionadded", "versionchanged", "deprecated", "seealso"):
            self.read(f"{argument}{body}", level)
        elif not _UNSEEN_DIRECTIVES.fullmatch(name):
            with self.builder.element("dt"):
                self._write(argument)
            with self.builder.element("dd"):
                self.read(body, level)

    def _write(self, text: str) -> None:
        for number, line in enumerate(text.split("\n")):
            if number:
                self.builder.line_break(self._cursor, self._cursor + 1)
            start = self._source.find(line, self._cursor, self._cursor + len(line) + _SEARCH_WINDOW)
            if start >= 0:
                self._cursor = start + len(line)
                self.builder.text(Segment(line, start, self._cursor))
            else:  # docutils changed it, as it does an escape
                self.builder.text(Segment(line, self._cursor, self._cursor))


def read_restructured(source: str, name: str) -> Content:
    limits.check_size(name, len(source), limits.RST_BYTES)
    if any(part.count("*") + part.count("`") > limits.RST_MARKS for part in re.split(r"\n[ \t\r]*\n", source)):
        raise limits.TooLargeError(f"{limits.RST_MARKS:,} asterisks and backticks without an empty line")
    reader = _RestructuredReader(source)
    reader.read(source)
    return Content(source, reader.builder.finish())
