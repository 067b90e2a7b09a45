"""The plainest ways to say what one likes, how one learns, and what one finds easy or hard."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from ..._base.subjects import GENERAL
from ...schema import Category
from ..candidate import Candidate
from ..normalize import normalize_value
from ..note_wording import about, note, third_person, way_note
from ..spelling import respelled
from ..topics import subject_of
from ..ways_of_learning import way_named
from .claims import Claim, Match, Rules, denied, each, group
from .lexicon import ADV, BE, FAVORITE, FRIEND, GAME, I_AM, NOT, RELATIVE, TEACHER, WORD, I
from .phrases import extent, thing, things

RULES = Rules()
_TOPIC = rf"(?P<x>(?:{WORD},? ){{0,6}}?{WORD})"
_HARD = r"(?:a bit |a little |way )?(?:hard|difficult|tricky|confusing|tough|impossible)"
_DONE = r"(?=$|,| (?:and|but|so|now|though|tho|too|any more|actually|lol|tbh|because|sometimes|at all|a lot)\b)"
_SOMEONE = re.compile(rf"(?i)^the |\b(?:{RELATIVE}|{FRIEND}|{TEACHER}|you|god|thanks|please|can|could|would|to|i)\b")
_THIS_SUM = re.compile(r"(?i)\d ?[-+*/x=]|^\d+$|^(?:question|number|problem|part|step|q|page) ?\w{1,2}$")
_ABOUT_TEACHING = re.compile(
    r"(?i)\b(?:hints?|clues|examples?|diagrams?|visuals?|steps?|timers?|explanations?|explain\w*|flash.?cards|feedback"
    r"|analogies|answers?|replies|sessions|(?:plain|simple|easy|big|long|hard) (?:words|language|english)|bullet points"
    r"|practice (?:questions|problems)|being (?:timed|rushed|quizzed)|when (?:i|they) (?:learn|study))\b"
    r"|^(?:pictures|videos|quizzes)$"
)
_LEARNS = r"(?:learn|understand|remember|focus|work|study)(?: things| stuff)? (?:best|better|well|faster|more)"


def _taste(label: str, words: str, at: datetime, verb: str = "") -> Candidate:
    """To like hints is a way of learning, and not a hobby."""
    made = note(label, words, at)
    property = "learning_style" if _ABOUT_TEACHING.search(words) else "likes"
    # What is preferred, and not what it is preferred to, is the value.
    value = re.split(r",? (?:over|rather than|more than|instead of|not) ", respelled(third_person(words)))[0]
    content = made.content.replace("Likes", verb or "Likes", 1)
    return replace(made, content=content, property=property, value=normalize_value(property, value, at))


@RULES.on(
    rf"{_TOPIC} {ADV}(?P<no>(?:do not|does not|no longer|never) {ADV})?"
    rf"(?:helps? me(?: (?:to )?(?:learn|understand|focus|remember|think))?|works? (?:best |well )?for me){_DONE}",
    rf"{I}(?P<no>{NOT})?{_LEARNS} (?:with|from|through|using) (?P<x>.+)",
)
def _helps(found: Match, at: datetime) -> Iterator[Claim]:
    items = [item for item in things(found) if not _SOMEONE.search(item.text)]
    items = [item for item in items if item.start or not re.fullmatch(r"[A-Z]\w+[^sg]", item.text)]  # "Priya helps me"
    return each(found, items, lambda words: note("style", words, at, denied=denied(found)))


@RULES.on(rf"{I}{_LEARNS} (?P<x>(?:by|when|if|in|at|on my own|alone|step.by.step)\b[^,]{{0,60}})(?:,|$)")
def _learns_when(found: Match, at: datetime) -> Iterator[Claim]:
    said = extent(found["x"])
    how = re.sub(r"(?i)\byou\b", "tutors", third_person(said))
    value = normalize_value("learning_style", how.removeprefix("by "), at)
    yield Claim(about("learning_style", f"Learns best {how}", value), found.start("x") + len(said))


@RULES.on(rf"(?:big|long|hard|difficult) words {ADV}(?:confuse me|are {ADV}{_HARD}(?: for me)?){_DONE}")
def _hard_words(found: Match, at: datetime) -> Iterator[Claim]:
    yield Claim(way_note("plain", wanted=True), found.end())


@RULES.on(
    r"(?:(?:can|could) you )?(?:please,? )?(?:always |from now on,? )?(?:please )?(?:"
    r"keep (?:it|things|(?:(?:your|the|my) )?(?P<what>\w+s)) (?P<how>short|brief|simple)\b"
    r"|(?:(?<=always )(?:give me|show me|go)|use|explain things) (?P<x>.+))"
)
def _standing_request(found: Match, at: datetime) -> Iterator[Claim]:
    """ "Give me a hint" is for now. "Use plain words" and "always give me an example" are for good."""
    if found["how"]:
        yield Claim(_taste("like", f"{found['how']} {found['what'] or 'answers'}".lower(), at, "Prefers"), found.end())
    elif (item := thing(found)) and way_named(item.text) and not re.match("(?i)use (?:an?|the) ", found[0]):
        yield Claim(_taste("like", item.text, at, "Prefers"), item.end)


def _skills(found: Match, at: datetime, label: str, *, schoolwork_only: bool = False) -> Iterator[Claim]:
    def is_schoolwork(words: str) -> bool:
        named = subject_of(respelled(words, schoolwork=True), Category.MASTERY) != GENERAL
        return named and not _SOMEONE.search(words) and not re.match(r"(?i)(?:an?|my) ", words)

    items = [item for item in things(found) if not _THIS_SUM.search(item.text)]
    items = [item for item in items if not schoolwork_only or is_schoolwork(item.text)]
    return each(found, items, lambda words: note(label, words, at, denied=denied(found)))


@RULES.on(
    rf"{I}(?P<no>{NOT})?(?:struggle|have {ADV}(?:struggled|trouble|difficulty|a hard time)|suck)"
    rf"(?: a lot| a bit)?(?: with| at| in| on|(?= \w+ing\b)) (?P<x>.+)",
    rf"{I_AM}(?P<no>not |no longer )?(?:struggling with|(?:bad|terrible|awful|rubbish|hopeless|weak|no good"
    rf"|not {ADV}(?:that |any )?(?:good|great|confident)) (?:at|with|in)) (?P<x>.+)",
    rf"{_TOPIC} (?:{BE}(?P<no>not |no longer )?{_HARD} (?:for|to) me|{ADV}confuses? me){_DONE}",
    rf"{I}find {_TOPIC} {ADV}{_HARD}{_DONE}",
)
def _struggle(found: Match, at: datetime) -> Iterator[Claim]:
    return _skills(found, at, "struggle")


@RULES.on(
    rf"{_TOPIC} {BE}(?:{_HARD}|not easy){_DONE}",
    rf"{I}(?:{NOT}(?:get|understand)|can not {ADV}(?:do|understand)|need (?:some |more )?help with) (?P<x>.+)",
)
def _hard_topic(found: Match, at: datetime) -> Iterator[Claim]:
    return _skills(found, at, "struggle", schoolwork_only=True)


@RULES.on(rf"{I_AM}(?:good|great|excellent|amazing|strong|best) (?:at|in) (?P<x>.+)")
def _strength(found: Match, at: datetime) -> Iterator[Claim]:
    return _skills(found, at, "strength")


@RULES.on(rf"(?:{I_AM}(?:good|confident) with|{I}understand) (?P<x>.+)")
def _understood_topic(found: Match, at: datetime) -> Iterator[Claim]:
    return _skills(found, at, "strength", schoolwork_only=True)


@RULES.on(rf"{_TOPIC} {BE}easy(?P<me> for me)?{_DONE}", rf"{I}(?P<me>find) {_TOPIC} {ADV}easy{_DONE}")
def _easy(found: Match, at: datetime) -> Iterator[Claim]:
    return _skills(found, at, "ease", schoolwork_only=not found["me"])


@RULES.on(
    rf"{I}(?:{NOT}(?:like|enjoy|love)|hate|dislike|can not stand) (?P<x>.+)",
    rf"{I_AM}(?:not|no longer) {ADV}(?:a (?:big )?fan of|into|keen on|interested in) (?P<x>.+)",
    rf"{I}(?P<past>(?:have {ADV})?(?:gone|went) off) (?P<x>.+)",
)
def _dislikes(found: Match, at: datetime) -> Iterator[Claim]:
    items = [item for item in things(found) if not re.search(r"(?i)^to (?:say|admit|ask)| as much| enough", item.text)]
    return each(found, items, lambda words: _taste("gone_off" if group(found, "past") else "dislike", words, at))


@RULES.on(
    rf"{I}(?:like|love|enjoy|adore|(?P<prefers>prefer)) (?P<x>.+)",
    rf"{I_AM}(?:a (?:big |huge )?fan of|in ?to|obsessed w(?:ith)?|interested in|keen on) (?P<x>.+)",
    rf"my (?:hobby|hobbies) {BE}(?P<x>.+)",
)
def _likes(found: Match, at: datetime) -> Iterator[Claim]:
    items = [item for item in things(found) if not re.match(r"(?i)to (?:think|say|know|believe)\b", item.text)]
    return each(found, items, lambda words: _taste("like", words, at, "Prefers" if group(found, "prefers") else ""))


@RULES.on(rf"{I}(?:(?P<no>{NOT}play|quit|stopped playing|gave up)|play) (?P<x>(?:the )?{GAME}|(?-i:[A-Z])\w+$)")
def _plays(found: Match, at: datetime) -> Iterator[Claim]:
    yield Claim(note("hobby", f"play {found['x']}", at, denied=denied(found)), found.end())


@RULES.on(
    rf"my (?P<word>{FAVORITE}) (?P<kind>(?:{WORD} ){{0,2}}?{WORD}) (?P<verb>is|are) {ADV}(?P<x>.+)",
    rf"{_TOPIC} (?P<verb>is|are) {ADV}my (?P<word>{FAVORITE}) (?!too|though|of |and |to |but |so )(?P<kind>\w+)",
)
def _favorite(found: Match, at: datetime) -> Iterator[Claim]:
    kind = found["kind"].lower()
    if not (items := things(found)) or re.fullmatch(r"ones?|part|bit", kind):
        return
    value = third_person(found.string[items[0].start : items[-1].end])
    content = f"{'Favourite' if 'favourite' in found['word'].lower() else 'Favorite'} {kind} {found['verb']} {value}"
    key = re.sub(r"^(?:kind|type|sort) of |(?<!s)s$", "", kind).replace("colour", "color").replace("film", "movie")
    made = replace(about("favorite", content, value), entity=f"favorite:{key}")
    yield Claim(made, max(items[-1].end, found.end("kind")))
