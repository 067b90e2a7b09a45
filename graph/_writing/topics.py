"""Short explanations of writing skills, each with an example."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    name: str
    explanation: str
    example: str


_ASKING = re.compile(
    r"\?|\b(?:how|what|whats|why|when do|where|explain|help|teach|show|tell|tips?|stuck|confus\w+|understand|"
    r"(?:don'?t|not) get|practi[cs]e|learn about|example|work on|struggl\w+|trouble|writer'?s block)\b"
)

# Narrow topics come first, so "how do I start my conclusion" is about conclusions.
_TOPICS = (
    (
        r"run[- ]?ons?|comma splices?",
        Topic(
            "run-ons",
            "A run-on joins two complete sentences with nothing, or with only a comma. Split them, or link them "
            "with a word like because, but or so.",
            '"It rained, we left" becomes "It rained, so we left."',
        ),
    ),
    (
        r"thesis|main claim",
        Topic(
            "thesis",
            "A thesis is one sentence that says what you believe and why. Someone should be able to disagree with"
            " it. It usually ends your introduction.",
            "School should start later because rested students learn more.",
        ),
    ),
    (
        r"intros?|introductions?|hooks?",
        Topic(
            "introduction",
            "Open with something that makes the reader curious, such as a moment, a fact or a question. Give just"
            " enough background, then end with your thesis.",
            "At 7:30, half my class is barely awake. School should start later because rested students learn more.",
        ),
    ),
    (
        r"conclusions?|conclude|endings?|(?:end|finish) (?:my|an|the) essay",
        Topic(
            "conclusion",
            "Return to your main idea in fresh words and pull your reasons together. Finish with why it matters, "
            "and leave out new arguments.",
            "An extra hour of sleep costs little, and it could change a whole school day.",
        ),
    ),
    (
        r"evidence|quotes?|quotations?|sources",
        Topic(
            "evidence",
            "Evidence is a fact, quotation or example that supports your point. Say where it comes from, then "
            "explain in your own words what it shows.",
            "In our class survey, 18 of 25 students slept under eight hours. That suggests most of us start the "
            "day tired.",
        ),
    ),
    (
        r"commas?",
        Topic(
            "commas",
            "Use a comma after an opening phrase, between items in a list, and before and, but or so when they "
            "join two complete sentences. A comma alone can't join two sentences.",
            "After lunch, we packed maps, snacks and coats, but we forgot the tent.",
        ),
    ),
    (
        r"their\b.{1,12}\b(?:there|they'?re)|there\b.{1,12}\btheir|your\b.{1,8}\byou'?re|its\b.{1,8}\bit's",
        Topic(
            "words that sound alike",
            "An apostrophe marks two words: they're is they are, you're is you are, and it's is it is. Their, your "
            "and its show belonging. There points to a place.",
            "They're leaving their bikes over there.",
        ),
    ),
    (
        r"apostrophes?|contractions?|possessives?",
        Topic(
            "apostrophes",
            "An apostrophe shows missing letters or who owns something. Plain plurals don't take one, and neither"
            " does its when it means belonging to it.",
            "It's Maya's dog, and it won't let go of its toys.",
        ),
    ),
    (
        r"paragraphs?|topic sentences?",
        Topic(
            "paragraphs",
            "A paragraph develops one idea. State the point, give evidence and explain what it shows. Start a new"
            " paragraph when the idea changes.",
            "Gardens teach patience. Our beans took three weeks to sprout, so we learned to keep going without "
            "quick results.",
        ),
    ),
    (
        r"story|stories|narratives?|characters?|plot",
        Topic(
            "stories",
            "A story needs a character who wants something and a problem in the way. Start close to the trouble, "
            "and show feelings through what people do and say.",
            'Instead of "Leo was nervous", try "Leo folded the ticket until it tore."',
        ),
    ),
    (
        r"start\w*|begin|brainstorm\w*|writer'?s block|what to write|outline|ideas",
        Topic(
            "getting started",
            "Write for five minutes without fixing anything, then pick the idea you care about most. Turn it into"
            " one sentence and list three reasons or moments. That list is your plan.",
            "I think ___ because ___, ___ and ___.",
        ),
    ),
)


def explain_topic(message: str) -> Topic | None:
    """The topic a message asks about, or names on its own. A passing mention is not a question."""
    text = message.lower().replace("’", "'").strip(" .!")
    if not _ASKING.search(text) and len(text.split()) > 2:
        return None
    return next((topic for pattern, topic in _TOPICS if re.search(rf"\b(?:{pattern})\b", text)), None)
