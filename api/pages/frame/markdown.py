"""A tutor's Markdown and maths as HTML. It never yields a link, a picture or the text's own markup."""

import html
import re
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markupsafe import Markup

# "$5 and $6" is money: as in Pandoc, a formula hugs its dollar signs and no digit follows the last.
_LATEX = re.compile(
    r"\$\$(?P<block>[^$]{1,1000})\$\$|\\\[(?P<brackets>.{1,1000}?)\\\]|\\\((?P<parentheses>.{1,1000}?)\\\)"
    r"|\$(?=\S)(?P<inline>[^$\n]{1,1000})(?<=\S)\$(?!\d)",
    re.DOTALL,
)
_FRACTION = re.compile(r"(?<![\w/.^])(\d{1,6}|\?)/(\d{1,6}|\?)(?![\w/^]|\.\d)")
_POWER = re.compile(r"(?<=[\w)])\^(-?\d{1,3}|[a-z])(?!\w|\.\d)")
_TIMES = re.compile(r"(?<=[\w)])\*(?=[\w(])")
_LIST_END = re.compile(r"^((?:\d+\.|[-*]) .*\n)(?=[^\s\d*-])", re.MULTILINE)
_ATTRIBUTES = frozenset({"display", "displaystyle", "mathvariant", "stretchy", "accent", "linethickness", "notation"})


def as_html(text: str) -> Markup:
    return Markup(_MARKDOWN.render(_LIST_END.sub(r"\1\n", text)))


def with_maths(text: str) -> Markup:
    """One line of plain text, with its fractions stacked and its powers raised."""
    fraction = r'<math displaystyle="true"><mfrac><mn>\1</mn><mn>\2</mn></mfrac></math>'
    return Markup(_POWER.sub(r"<sup>\1</sup>", _FRACTION.sub(fraction, html.escape(text))))


def _maths_rule(state: StateInline, silent: bool) -> bool:
    times = _TIMES.match(state.src, state.pos, state.posMax)  # 2*3*4 is no emphasis
    found = times or _LATEX.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        token = state.push("text" if times else "html_inline", "", 0)
        token.content = found[0] if times else _formula(found)
    state.pos = found.end()
    return True


def _formula(found: re.Match[str]) -> str:
    display = "block" if found.lastgroup in ("block", "brackets") else "inline"
    try:
        return _serialized(convert_to_element(found[found.lastgroup or 0], display=display))
    except Exception:  # noqa: BLE001 - the converter has a dozen errors and no base class for them
        return html.escape(found[0])


def _serialized(element: Element) -> str:
    """The converter passes `\\text` and `\\href` through as they are, so its own output is not safe."""
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    text = "" if element.text == "&" else html.escape(html.unescape(element.text or ""))
    return f"<{element.tag}{attributes}>{text}{''.join(map(_serialized, element))}</{element.tag}>"


_MARKDOWN = MarkdownIt("zero", {"breaks": True}).enable(
    ["backticks", "blockquote", "emphasis", "escape", "fence", "heading", "list", "newline"]
)
_MARKDOWN.inline.ruler.before("escape", "maths", _maths_rule)
_MARKDOWN.add_render_rule("text", lambda _, tokens, at, *__: str(with_maths(tokens[at].content)))
_MARKDOWN.add_render_rule("heading_open", lambda *_: "<p><strong>")
_MARKDOWN.add_render_rule("heading_close", lambda *_: "</strong></p>")
_MARKDOWN.add_render_rule(
    "fence", lambda _, tokens, at, *__: f'<pre tabindex="0">{html.escape(tokens[at].content)}</pre>'
)
