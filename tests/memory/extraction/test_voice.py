"""Which words are the learner's own."""

import pytest

from learner_memory._extraction.own_voice import own_spans


@pytest.mark.parametrize(
    ("message", "own"),
    [
        ("i lik seeing a exmple first", ["i lik seeing a exmple first"]),
        ("Me cuestan las fracciones", ["Me cuestan las fracciones"]),
        ("我想先看例题", ["我想先看例题"]),
        ("I like chess, do you?", ["I like chess"]),
        ("I'm 14. Here is my essay. I am a pilot.", ["I'm 14."]),
        ("I learn better if I see a diagram", ["I learn better if I see a diagram"]),
        ("I struggle with fractions. I have 8 pies and eat half. How many are left?", ["I struggle with fractions."]),
        ('"I hate mornings"', []),
        ("the question says I have 4 cats", []),
        ("I wish I lived in Spain", []),
        ("I added 3 and got 3 + 4 = 7", []),
        ("let's role play. I am a knight", []),
    ],
)
def test_own_spans(message: str, own: list[str]) -> None:
    assert [message[start:end] for start, end in own_spans(message)] == own
