from html.parser import HTMLParser

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from api.pages.frame.markdown import as_html


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("Try 3/4 = ?/32", "<mfrac><mn>?</mn><mn>32</mn></mfrac>"),
        ("x^2 + 1", "x<sup>2</sup> + 1"),
        (r"so $\frac{a}{2}$ is", "<mfrac><mrow><mi>a</mi>"),
        (r"so \(x < 3\)", "<mo>&lt;</mo>"),
        ("\\[\nx = 1\n\\]", '<math display="block">'),
        ("2*3*4", "2*3*4"),
        ("It costs $5 and then $6.", "$5 and then $6."),
        ("Due 1/2/2027", "1/2/2027"),
        ("1.5/3", "1.5/3"),
        ("$x^$", "$x^$"),
        ("**Well done**", "<strong>Well done</strong>"),
        ("1. Halve it.\nAnswer: 7", "</ol>\n<p>Answer: 7</p>"),
    ],
)
def test_maths_is_readable_and_the_rest_is_left_alone(text, holds):
    assert holds in as_html(text)


PIECES = ["<script>", "<img src=x>", "$", "$$", r"\(", r"\)", r"\text{", r"\href{x}{", r"\style{a}{", "}", '"', "```"]
PIECES += ["[a](http://127.0.0.1)", "![a](b)", "\n", "# ", "&#60;b&#62;", r"\color{", "1/2", "x", r"\left", "`", "^"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example(r"$\text{<script>}\href{javascript:x}{y}$")
def test_a_reply_never_yields_its_own_markup(text):
    class Check(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag.startswith("m") or tag in {"p", "br", "pre", "code", "strong", "sup"}
            assert {name for name, _ in attributes}.isdisjoint({"href", "src", "style"})

    Check().feed(as_html(text))
