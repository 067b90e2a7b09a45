"""One short review of a draft: what works, its claim and shape, and what to mend."""

import re
from collections.abc import Iterator, Sequence

from graph._writing.draft import Draft, DraftError, Point, Review, excerpt, mask_quotations, read_draft, words
from graph._writing.sentence_checks import mechanics_points, sentence_points

INTRODUCTION_WORDS = 30
ESSAY_WORDS = 120
LONG_PARAGRAPH_WORDS = 200

CLAIM = re.compile(r"\b(?:should(?:n't)?|must|ought to|I (?:believe|think|argue)|in my opinion)\b", re.IGNORECASE)
REASON = re.compile(r"\b(?:because|since|so that)\b", re.IGNORECASE)
EVIDENCE = re.compile(
    r"\b(?:for example|for instance|according to|a (?:study|survey) (?:by|of|found))\b", re.IGNORECASE
)
_SUPPORT = re.compile(
    r'[\d"“]|\b(?:such as|like when|example|study|studies|research|survey|last|once|when)\b|[a-z] [A-Z][a-z]'
)
_ANNOUNCEMENT = re.compile(
    r"\b(?:(?:this|my) (?:essay|paper|report) (?:is (?:going to be )?about|will (?:be about|talk about|tell))|"
    r"I(?: will|'ll| am going to|'m going to) (?:be )?(?:talk|write|tell you|talking|writing|telling you) about)\b",
    re.IGNORECASE,
)
_STOCK_ENDING = re.compile(
    r"\b(?:that(?: is|'s) (?:all|it|my essay)\W*$|thanks? (?:you )?for reading|hope you (?:liked|enjoyed))",
    re.IGNORECASE,
)
_NEW_POINT = re.compile(r"(?:Another (?:reason|thing|point)|Secondly|Second,|Thirdly|Third,|Also,)")
_ESSAY_MARKER = re.compile(
    r"\b(?:some people (?:think|say|believe)|on the other hand|pros and cons|both sides)\b", re.IGNORECASE
)
_JUDGEMENT = re.compile(
    r"\b(?:best|better|worse|wrong|right|need|needs|outweigh\w*|overall|therefore|clearly)\b", re.IGNORECASE
)
_POSITION = re.compile(r"\b(?:should|must|ought to)(?:n't)? (?!have|of)|\bI believe\b|\b[Ii]n my opinion\b")
_OTHER_SIDE = re.compile(
    r"\b(?:some (?:people )?(?:say|think|argue|believe)|on the other hand|critics)\b", re.IGNORECASE
)
_COMPARISON = re.compile(r"\b(?:\w+ed like an?|as (?!well|soon|long|much|far)\w+ as an?) \w+")
_DIALOGUE = re.compile(r'[,!?]["”] \w+ (?:said|asked|whispered|shouted|yelled)')
MAX_CHARACTERS = 20_000
_AREA_ORDER = ("thesis", "structure", "sentences", "mechanics")
# Matters of style wait until real errors have been mentioned.
_STYLE = frozenset({"repeated_opening", "vague_words"})


def structure_points(draft: Draft) -> Iterator[Point]:
    if draft.word_count < INTRODUCTION_WORDS or not draft.paragraphs:
        return
    opening = draft.paragraphs[0][:5]
    for sentence in opening:
        if _ANNOUNCEMENT.search(sentence.replace("’", "'")):
            advice = "This announces a topic. What do you want the reader to believe about it? Say that instead."
            yield Point("thesis", "announced_topic", excerpt(sentence), advice)
    if draft.word_count >= ESSAY_WORDS:
        yield from _argument_points(draft, opening)
    for paragraph in draft.paragraphs:
        length = sum(len(words(sentence)) for sentence in paragraph)
        if length > LONG_PARAGRAPH_WORDS:
            advice = f"This paragraph runs to {length} words. Start a new one each time the idea changes."
            yield Point("structure", "long_paragraph", excerpt(paragraph[0]), advice)
    if _STOCK_ENDING.search(draft.sentences[-1]):
        advice = "The ending just signs off. Try closing on your main idea and why it matters."
        yield Point("structure", "weak_ending", excerpt(draft.sentences[-1]), advice)


def _argument_points(draft: Draft, opening: tuple[str, ...]) -> Iterator[Point]:
    """Stories and reports need no thesis, so each check first looks for signs of an argument."""
    text = draft.own_words
    claims = len(CLAIM.findall(text))
    if _ESSAY_MARKER.search(text) and not claims and not _JUDGEMENT.search(text):
        advice = "I can see different views but can't find yours. End the introduction with your side and a reason."
        yield Point("thesis", "missing_thesis", excerpt(opening[-1]), advice)
    if claims >= 2 and REASON.search(text) and not EVIDENCE.search(text) and not _SUPPORT.search(draft.text):
        claim = next((sentence for sentence in draft.sentences if CLAIM.search(sentence)), opening[0])
        advice = "I can't find evidence for this. Add one fact, quotation or real example, and say what it shows."
        yield Point("structure", "missing_evidence", excerpt(claim), advice)
    last = draft.paragraphs[-1]
    if len(draft.paragraphs) >= 3 and _NEW_POINT.match(last[0]) and not re.search("conclu|[Oo]verall", " ".join(last)):
        advice = "The draft stops on a new point. Add a conclusion that pulls your reasons together."
        yield Point("structure", "missing_conclusion", excerpt(last[0]), advice)


def find_strength(draft: Draft, points: Sequence[Point]) -> str | None:
    # Praising a sentence and faulting it in the same reply would be confusing.
    faulted = {point.excerpt for point in points if point.area in ("thesis", "sentences")}
    sentences = [sentence for sentence in draft.sentences if excerpt(sentence) not in faulted]
    for sentence in sentences[:5]:
        if CLAIM.search(own := mask_quotations(sentence)) and REASON.search(own):
            return f'You take a position and give a reason for it: "{excerpt(sentence)}"'
    for pattern, praise in (
        (EVIDENCE, "You back up an idea with an example or a source"),
        (_OTHER_SIDE, "You make room for another point of view"),
        (_POSITION, "You say where you stand"),
        (_COMPARISON, "You use a comparison to help the reader picture it"),
        (_DIALOGUE, "You let a character speak"),
        (re.compile(r"\w because (?!of)"), "You explain why, not just what"),
    ):
        for sentence in sentences:
            if pattern.search(sentence):
                return f'{praise}: "{excerpt(sentence)}"'
    lengths = [len(words(sentence)) for sentence in sentences]
    if len(lengths) >= 3 and 2 < min(lengths) <= 8 and max(lengths) >= 16:
        return f"You vary your sentence length, from {min(lengths)} words to {max(lengths)}."
    return None


def review_of(draft: str, limit: int = 3) -> Review:
    """Counts, one strength and up to `limit` points: ideas before sentences, sentences before slips."""
    if len(draft) > MAX_CHARACTERS:
        raise DraftError(f"That draft is over {MAX_CHARACTERS:,} characters. Send me one section at a time.")
    parsed = read_draft(draft)
    first_of_each: dict[str, Point] = {}
    for point in (*structure_points(parsed), *sentence_points(parsed), *mechanics_points(parsed)):
        first_of_each.setdefault(point.pattern, point)
    points = sorted(first_of_each.values(), key=lambda point: (point.pattern in _STYLE, _AREA_ORDER.index(point.area)))
    return Review(
        words=parsed.word_count,
        sentences=len(parsed.sentences),
        paragraphs=len(parsed.paragraphs),
        strength=find_strength(parsed, points),
        points=tuple(points[: max(limit, 0)]),
    )
