"""Finds a pasted draft in a message, and reads it as paragraphs, sentences and words."""

import re
from dataclasses import dataclass

MAX_EXCERPT = 80
_WORD = re.compile(r"\w+(?:['’-]\w+)*")
_SENTENCE_END = re.compile(r"[.!?][\"”’')]? ")
_ABBREVIATION = re.compile(r"(?:\b(?i:mr|mrs|ms|dr|st|prof|vs|etc|jr|approx|pp?)|\b[A-HJ-Z]|\.\w|\.)\.$")
_QUOTED = re.compile(r'"[^"]{0,400}"|“[^“”]{0,400}”')

MIN_INTRODUCED_WORDS = 4
MIN_PASTED_WORDS = 15
MIN_PERSONAL_WORDS = 30
_PROSE_WORDS = 50
_LEAD_IN_LENGTH = 240

_PIECE = r"(?:draft|essay|intro|introduction|paragraph|conclusion|thesis|story|sentence|opening|ending|hook|writing)"
_OFFER = re.compile(
    rf"\b(?:here(?:['’]?s| is)|this is) (?:my|the|a|what)\b[^.!?:\n]{{0,30}}?\b(?:{_PIECE}|wrote|have)\b"
    rf"|\b(?:check|review|read|proofread|fix|edit|look (?:at|over)|feedback on|think (?:of|about)"
    rf"|how['’]?s|how is) (?:this|my|it)\b"
    rf"|\bis this (?:\w+ ){{0,2}}(?:ok|okay|good|right|better|correct|{_PIECE})\b|\bI (?:re)?wrote\b"
    rf"|\b{_PIECE}(?: is| so far)?(?=:| [\"“])|\b(?:check|review|proofread|feedback)(?=:)",
    re.IGNORECASE,
)
_CHAT = re.compile(
    rf"^(?:hi|hey|hello|thanks|thank you|ok|okay)\b|\b(?:my name is|call me|I['’]?m \d+|I am \d+"
    rf"|(?:can|could|will) you|"
    rf"help me|please|hints?|feedback|(?:is|essay) due|due (?:on|next|tomorrow|\w+day)|(?:my"
    rf"|an) {_PIECE}|I (?:prefer|learn|struggle)|"
    r"I (?:have|need) to write|how (?:do|can|should) I|remember|forget|commas|spelling|grammar"
    r"|your (?:advice|comments))\b",
    re.IGNORECASE,
)
_SPEAKER = re.compile(r"\b(?:I|my|me)\b", re.IGNORECASE)
_CLOSING_REQUEST = re.compile(
    r"(?<=[.!?\n\"”])\s(?:what do you think|is (?:this|it|that) (?:any )?(?:ok|okay|good|better)"
    r"|(?:any )?(?:feedback|thoughts)|"
    r"(?:can|could) you (?:check|review|help)[^.!?]{0,40}|thanks)\W{0,3}$",
    re.IGNORECASE,
)
_OPINION = re.compile(
    r"\b(?:wh?[au]t (?:do |d['’]?)?(?:you|u|ya) (?:think|reckon)|wdyt|(?:any )?thoughts(?=\W*$)"
    r"|(?:can|could|will|would) (?:you|u) (?:\w+ )?(?:read|check|look|review|mark)|(?:have|take) a look"
    r"|is (?:this|it) (?:any )?(?:ok|okay|good|alright)|rate (?:this|it|my))\b",
    re.IGNORECASE,
)
# What a learner says to a tutor, and a narrator does not.
_TO_THE_TUTOR = re.compile(
    rf"\b(?:(?:can|could|will|would) (?:you|u)|help (?:me|with)|need help|please|pls|hints?|feedback|explanations?"
    rf"|(?:my|an) {_PIECE}|(?:have|need) to write|I (?:prefer|learn best|struggle with)|how (?:do|can|should) I)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Draft:
    paragraphs: tuple[tuple[str, ...], ...]
    sentences: tuple[str, ...]
    text: str  # white space collapsed
    own_words: str  # the text with quotations blanked out, at the same offsets
    word_count: int


def read_draft(text: str) -> Draft:
    paragraphs = tuple(split_sentences(block) for block in _blocks(text) if _WORD.search(block))
    sentences = tuple(sentence for paragraph in paragraphs for sentence in paragraph)
    flat = " ".join(text.split())
    return Draft(paragraphs, sentences, flat, mask_quotations(flat), len(words(flat)))


def mask_quotations(text: str) -> str:
    """Dialogue and quoted sources may break the rules on purpose, so checks do not see them."""
    return _QUOTED.sub(lambda found: "…" * len(found[0]), text).replace("’", "'")


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def split_sentences(paragraph: str) -> tuple[str, ...]:
    sentences, start = [], 0
    for end in _SENTENCE_END.finditer(paragraph):
        tag_follows = len(end[0]) > 2 and paragraph[end.end() : end.end() + 1].islower()  # "Run!" she said.
        if not tag_follows and not _ABBREVIATION.search(paragraph, max(0, end.start() - 8), end.start() + 1):
            sentences.append(paragraph[start : end.end()].strip())
            start = end.end()
    sentences.append(paragraph[start:])
    return tuple(sentence for sentence in sentences if _WORD.search(sentence))


def excerpt(text: str) -> str:
    return text if len(text) <= MAX_EXCERPT else text[:MAX_EXCERPT].rsplit(" ", 1)[0] + "…"


def excerpt_around(text: str, start: int, end: int) -> str:
    """The span with a few whole words on each side, from its own sentence."""
    before = _SENTENCE_END.split(text[:start])[-1].split(" ")[-3:]
    stop = _SENTENCE_END.search(text, end)
    after = text[end : stop.end() - 1 if stop else None].split(" ")[:3]
    return excerpt(" ".join(before) + text[start:end] + " ".join(after))


def _blocks(text: str) -> list[str]:
    """Paragraphs end at blank lines. Without any, they end at line breaks, unless the lines are just wrapped."""
    lines = [line.strip() for line in text.strip().splitlines()]
    if all(lines) and all(line[-1] in '.!?"”' for line in lines[1:-1] + lines[:1]):
        blocks = lines
    else:
        blocks = "\n".join(lines).split("\n\n")
    blocks = [" ".join(block.split()) for block in blocks]
    has_title = len(blocks) > 1 and len(words(blocks[0])) <= 10 and blocks[0][-1] not in '.!"”'
    return blocks[1:] if has_title else blocks


def asks_for_an_opinion(text: str) -> bool:
    """A lead-in by itself, with the piece still to come."""
    return (
        len(words(text)) < MIN_PASTED_WORDS
        and bool(_OPINION.search(text) or _OFFER.search(text))
        and not find_draft(text)
    )


def find_prose(message: str, *, invited: bool = False) -> str | None:
    """Pasted prose, even if it opens as an introduction of oneself would. `invited` says that a lead-in came before."""
    body = message.strip()
    lead_in = re.match(r"[^\n.:?]{1,120}(?:[\n.:?]+\s*|$)", body)
    if lead_in and not _after_lead_in(body) and (asked := _OPINION.search(lead_in[0])) and asked.start() < 40:
        # With no mark after the lead-in, the piece begins at the first capital.
        start = re.compile(r"\b[A-Z]").search(lead_in[0], asked.end())
        body, invited = body[start.start() if start else lead_in.end() :], True
    elif introduced := _after_lead_in(body):
        return introduced if len(words(introduced)) >= MIN_PERSONAL_WORDS else None
    if request := _CLOSING_REQUEST.search(body):
        body, invited = body[: request.start()].strip(), True
    in_paragraphs = sum(len(words(line)) >= 2 * MIN_INTRODUCED_WORDS for line in body.splitlines()) > 1
    if body.endswith("?") and not in_paragraphs:
        return None
    needed = MIN_PASTED_WORDS if invited else MIN_PERSONAL_WORDS if in_paragraphs else _PROSE_WORDS
    narration = re.sub(r'["“][^"“”]*["”]', "", body := _unquote(body))
    return body if len(words(body)) >= needed and not _TO_THE_TUTOR.search(narration[:400]) else None


def find_draft(message: str) -> str | None:
    """The writing to review, without the chat around it."""
    message = message.strip()
    request = _CLOSING_REQUEST.search(message)
    body = message[: request.start()].strip() if request else message
    if introduced := _after_lead_in(body):
        return introduced
    length = len(words(body))
    # A long piece may use a chatty word anywhere, so only its opening counts.
    if _CHAT.search(body if length < 80 else body[:100]):
        return None
    if request:
        return _unquote(body) if length >= 2 * MIN_INTRODUCED_WORDS else None
    sentences = split_sentences(" ".join(body.split()))
    if not sentences or (sentences[-1].endswith("?") and length < 60):
        return None
    # A few lines about oneself are more likely conversation than a personal essay.
    needed = MIN_PERSONAL_WORDS if len(_SPEAKER.findall(body)) > 1 else MIN_PASTED_WORDS
    return _unquote(body) if length >= needed else None


def _after_lead_in(message: str) -> str | None:
    offer = _OFFER.search(message, 0, _LEAD_IN_LENGTH)
    if offer is None:
        return None
    rest = message[offer.end() :]
    mark = re.search(r":(?!\d)|\n|(?=[\"“])|(?<= )'(?=\w)| - ", rest[:80])
    stop = re.search(r"[.?!] (?=[^\"“])", rest[:40])
    if mark and not (stop and stop.end() < mark.start() and mark[0] != ":"):
        draft = rest[mark.start() if mark[0] == "'" else mark.end() :].strip()
        quoted = re.fullmatch(r"[\"“]([^\"“”]+)[\"”][^\"“”.]{0,40}", draft)
        draft = quoted[1] if quoted else _unquote(draft)
        return draft if len(words(draft)) >= MIN_INTRODUCED_WORDS else None
    # "Can you check this? ..." has only a sentence break, so what follows must not read as more chat.
    if stop and offer.start() < 30 and not offer[0].lower().startswith("i "):
        draft = rest[stop.end() :].strip()
        if len(words(draft)) >= 2 * MIN_INTRODUCED_WORDS and not _CHAT.search(draft[:100]) and draft[-1] != "?":
            return draft
    return None


def _unquote(text: str) -> str:
    wrapped = len(text) > 1 and text[0] in "\"“'" and text[-1] in "\"”'" and not re.search('["“”]', text[1:-1])
    return text[1:-1].strip() if wrapped else text
