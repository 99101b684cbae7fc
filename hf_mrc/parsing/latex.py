"""LaTeX's prose, sections, lists and tables. Macros are not expanded, and mathematics stays much as it was typed."""

from __future__ import annotations

import re
import unicodedata

from hf_mrc.parsing.blocks import Content
from hf_mrc.parsing.builder import BlockBuilder
from hf_mrc.parsing.drafts import HIDDEN
from hf_mrc.parsing.source_map import Segment

_TOKEN = re.compile(
    r"""(?P<comment>%[^\r\n]*(?:(?:\r\n?|\n)[ \t]*(?![\r\n]))?)
    |(?P<gap>[ \t]*(?:\r?\n[ \t]*){2,})
    |\\(?P<edge>begin|end)\{(?P<environment>[\w*]{1,30})\}(?:\[[^\]\n]{0,100}\])?
    |(?P<definition>\\def\\[a-zA-Z@]+(?:\#\d)*)
    |\\verb(?P<bar>[^\w\s])(?P<verbatim>.{0,200}?)(?P=bar)
    |\\(?P<accent>[`'^"~]|c(?=\{))(?:\{\\?(?P<braced>[a-zA-Z])\}|(?P<letter>[a-zA-Z]))
    |\\(?P<command>[a-zA-Z@]+)\*?(?P<options>(?:\[[^\]\n]{0,200}\])*)
    |\\\\(?:\[[^\]\n]{0,20}\])?|\\.|---?|``|''|\s+|[^\\%{}&$~\s`'-]+(?:\ [^\\%{}&$~\s`'-]+)*|.""",
    re.VERBOSE | re.DOTALL,
)
_LEVELS = {"title": 1, "part": 1, "chapter": 2, "section": 3, "subsection": 4, "subsubsection": 5, "paragraph": 6}
_WRAPPERS = {
    "textbf": "b",
    "texttt": "code",
    "sout": "del",
    "st": "del",
    "textsuperscript": "sup",
    "caption": "caption",
}
_ENVIRONMENTS = {"itemize": "ul", "enumerate": "ul", "description": "ul", "tabular": "table", "tabularx": "table"}
_ENVIRONMENTS |= {"longtable": "table"}
_RAW_ENVIRONMENTS = {"verbatim", "lstlisting", "minted"}
_UNSEEN_ENVIRONMENTS = {"comment", "tikzpicture", "thebibliography"}
# Commands whose first arguments are not text, and how many those are
_SETTINGS = re.compile(
    r"(?P<two>(?:re)?newcommand|providecommand|set(?:length|counter)|multirow|resizebox|rule)"
    r"|\w*cite\w*|\w*ref|label|index|documentclass|usepackage|input|include\w*|bibliography\w*|[vh]space|\w*color"
    r"|\w*pagestyle|cline|cmidrule|hypersetup|geometry|thanks"
)
_SIGNS = {"~": " ", "--": "–", "---": "—", "``": "“", "''": "”", "$": "", "\\,": " ", "\\-": "", "\\\\": " "}
_SIGNS |= dict.fromkeys(("\\(", "\\)", "\\[", "\\]", "\\/", "\\!", "\\;", "\\@"), "")
_SYMBOLS = {"pounds": "£", "euro": "€", "times": "×", "pm": "±", "ldots": "…", "dots": "…", "ss": "ß", "o": "ø"}
_SYMBOLS |= {"leq": "≤", "geq": "≥", "le": "≤", "ge": "≥", "approx": "≈", "sim": "~", "circ": "°", "cdot": "·"}
_SYMBOLS |= {"LaTeX": "LaTeX", "TeX": "TeX", "alpha": "α", "beta": "β", "mu": "μ", "pi": "π", "sigma": "σ"}
_ACCENTS = {"`": "\u0300", "'": "\u0301", "^": "\u0302", "~": "\u0303", '"': "\u0308", "c": "\u0327"}
_ARGUMENT = re.compile(r"(?:\[[^\]\n]{0,100}\])*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]{0,300}\}){0,300}\}){0,1000})\}")


class _LatexReader:
    def __init__(self, source: str) -> None:
        self.builder = BlockBuilder()
        self._source, self._position = source, 0
        self._groups: list[str] = []  # the tag that each open brace started
        self._tables = 0
        self._needs_cell = False

    def read(self, start: int, end: int) -> None:
        self._position = start
        while token := _TOKEN.match(self._source, self._position, end):
            self._position = token.end()
            if token["edge"] == "begin":
                self._begin(token["environment"].rstrip("*"))
            elif token["edge"]:
                self._end(token["environment"].rstrip("*"))
            elif token["command"]:
                self._command(token)
            elif token["definition"]:
                self._skip_argument()
            elif token["gap"] and not self._tables:
                self.builder.open("p")
            elif not token["comment"]:
                self._sign(token)

    def _sign(self, token: re.Match[str]) -> None:
        written = token[0]
        if written == "{":
            self._groups.append("")
        elif written == "}":
            self.builder.close(self._groups.pop() if self._groups else "")
        elif self._tables and (written == "&" or written.startswith("\\\\")):
            self._start_cell()
            self._needs_cell = True
            if written != "&":
                self.builder.open("tr")
        elif token["verbatim"]:
            self._write(token["verbatim"], *token.span("verbatim"))
        elif token["accent"]:
            letter = (token["braced"] or token["letter"]) + _ACCENTS[token["accent"]]
            self._write(unicodedata.normalize("NFC", letter), *token.span())
        elif written.isspace():
            self.builder.text(Segment(" ", *token.span()))
        elif written in _SIGNS:
            self._write(_SIGNS[written], *token.span())
        else:
            text = written.removeprefix("\\")
            self._write(text, token.end() - len(text), token.end())

    def _write(self, text: str, start: int, end: int) -> None:
        self._start_cell()
        self.builder.text(Segment(text, start, end))

    def _start_cell(self, columns: int = 1) -> None:
        if self._needs_cell:
            self.builder.open("td", span=(columns, 1))
            self._needs_cell = False

    def _skip_argument(self) -> str:
        argument = _ARGUMENT.match(self._source, self._position)
        self._position = argument.end() if argument else self._position
        return argument[1] if argument else ""

    def _open_argument(self, tag: str, level: int = 0, style: int = 0) -> None:
        if self._source.startswith("{", self._position):
            self._position += 1
            self._start_cell()
            self._groups.append(tag)
            self.builder.open(tag, style, level)

    def _command(self, token: re.Match[str]) -> None:
        name = token["command"]
        if name in _LEVELS or name in _WRAPPERS:
            self._open_argument(_WRAPPERS.get(name, "h"), _LEVELS.get(name, 0))
        elif name == "item":
            self.builder.open("li")
            if token["options"]:
                self._write(token["options"][1:-1], token.start("options") + 1, token.end() - 1)
        elif name == "multicolumn":
            columns, _ = self._skip_argument(), self._skip_argument()
            self._start_cell(int(columns) if columns.isdecimal() else 1)
        elif name == "footnote":
            self.builder.text(Segment.inserted(" "))
        elif name in _SYMBOLS:
            self._write(_SYMBOLS[name], *token.span())
        elif name == "frac" and (numerator := _ARGUMENT.match(self._source, self._position)):
            self._write(f"{self._skip_argument()}/", *numerator.span())
        elif setting := _SETTINGS.fullmatch(name):
            for _ in range(2 if setting["two"] else 1):
                self._skip_argument()

    def _begin(self, environment: str) -> None:
        if environment in _RAW_ENVIRONMENTS:
            self._skip_argument()
            end = self._source.find(f"\\end{{{environment}", self._position)
            end = len(self._source) if end < 0 else end
            with self.builder.element("pre"):
                self.builder.text(Segment.of(self._source, self._position, end))
            self._position = end
        tag = _ENVIRONMENTS.get(environment, "div")
        self._start_cell()
        self.builder.open(tag, HIDDEN if environment in _UNSEEN_ENVIRONMENTS else 0)
        while self._skip_argument() and tag == "table":  # such as the alignment of the columns
            pass
        if tag == "table":
            self._tables += 1
            self._needs_cell = True

    def _end(self, environment: str) -> None:
        tag = _ENVIRONMENTS.get(environment, "div")
        self.builder.close(tag)
        if tag == "table":
            self._tables, self._needs_cell = max(self._tables - 1, 0), False


def read_latex(source: str) -> Content:
    reader = _LatexReader(source)
    start = max(source.find("\\begin{document}"), 0)
    if title := re.compile(r"^\\title(?:\[.*?\])?\{.*\}", re.MULTILINE).search(source, 0, start):
        reader.read(*title.span())
    end = source.rfind("\\end{document}")
    reader.read(start, len(source) if end < 0 else end)
    return Content(source, reader.builder.finish())
