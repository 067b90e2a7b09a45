"""Goals, deadlines, and limits on the learner's time and equipment."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from ..._base.calendar_words import DAY_NAME, NUMBER
from ..dates import WHEN, resolve, spell
from ..note_wording import about, deadline_note, note
from ..topics import subject_named_in
from .claims import Claim, Match, Rules, denied, each, group
from .lexicon import ADV, DEVICE, EVENT, I_AM, NOT, PREPOSITION, WORD, I, any_of
from .phrases import extent, is_lasting, things

RULES = Rules()
_EVENT = (
    rf"(?P<event>(?:(?!{PREPOSITION}|no |not ){WORD} ){{0,3}}?{EVENT}"
    rf"(?: (?:on|about|in|for) (?!{WHEN})(?:{WORD} ){{0,2}}?{WORD})??)"
)
_WHEN = rf"(?P<when>{WHEN})(?![\w/])"
_ANOTHER = re.compile(rf",? and (?:(?:an?|my) )?{_EVENT} (?P<due>due )?{_WHEN}", re.IGNORECASE)
_TOPIC_AFTER = re.compile(rf" (?:on|about) (?:{WORD} ){{0,2}}?{WORD}(?= and | but | so |\W*$)", re.IGNORECASE)
_RESCHEDULED = re.compile(r"(?i)(?:my|our|the) (?!.*\b(?:other|second|next)\b).*\b(?:moved|now|actually|instead)\b")
_HAVE = rf"(?:{I}|we {ADV})(?:have got|have|got)"
# Wanting one of these is an aim, where wanting to "try again" or "go to the toilet" is a passing wish.
_AIM = any_of("""be_an? become learn improve master pass get_better be_better get_good be_good get_into graduate win
    get_an?_(?:[a-c]|\\d) get_(?:good|better|top|higher|full|faster) study go_to_(?:college|university|uni) join
    be_able_to work_(?:at|for|as)""")
_DAYS = rf"(?:(?:{DAY_NAME}|weekday)s|weekends|evenings|mornings)"
_EQUIPMENT = rf"(?:(?:an?|any|my own) )?{DEVICE}(?: at home)?"


@RULES.on(
    rf"(?:my|our|the) {_EVENT} (?:is|are|starts?|(?:is|got|has been|was) moved to|moved to) {ADV}(?P<due>due )?{_WHEN}",
    rf"(?:{_HAVE}|there is) (?:(?:an?|my|our) )?{_EVENT} (?:coming up )?(?P<due>due )?{_WHEN}",
    rf"{_WHEN},? (?:{_HAVE}|is) (?:(?:an?|my|our) )?{_EVENT}(?P<due> due)?$",
    rf"(?:{I_AM}(?:studying|revising|preparing)|{I}(?:need|have|want) to (?:study|revise|prepare)) for "
    rf"(?:an?|my|the) {_EVENT} {_WHEN}",
    rf"{I}(?:have|need) to (?P<due>finish|hand in|submit|turn in) (?:an?|my|the) {_EVENT} {_WHEN}",
)
def _deadline(found: Match, at: datetime) -> Iterator[Claim]:
    topic = _TOPIC_AFTER.match(found.string, found.end())
    end = topic.end() if topic and subject_named_in(topic[0]) else found.end()
    event = found["event"] + found.string[found.end() : end]
    made = deadline_note(event, found["when"], at, handed_in=bool(group(found, "due")))
    yield Claim(replace(made, sole=bool(_RESCHEDULED.match(found.string))), end, found.start())
    if another := _ANOTHER.match(found.string, end):
        yield from (claim._replace(item=(another.start("event"), claim.end)) for claim in _deadline(another, at))


@RULES.on(
    rf"my (?:\w+ )?(?:goal|aim|dream)(?: this \w+)? is {ADV}to (?P<x>[^,]+)",
    rf"(?:{I}(?P<no>{NOT})?(?:want|hope|plan|need(?= to (?:improve|pass|get better))|would {ADV}(?:like|love))"
    rf"|{I_AM}(?:trying|hoping|aiming)) to {ADV}(?P<x>{_AIM}[^,]*)",
)
def _goal(found: Match, at: datetime) -> Iterator[Claim]:
    said = re.sub(r"(?i) (?:when i (?:grow up|am older)|one day|some ?day|this (?:year|term))$", "", extent(found["x"]))
    by = re.search(rf"(?i) (?=by )(?:{WHEN})$", said)
    aim, when = (said[: by.start()], resolve(by[0], at.date())) if by else (said, None)
    if is_lasting(re.sub(r"(?i)^\w+(?: better| good)?(?: (?:at|in|on|about|how to|to|into|for|as))?(?: |$)", "", aim)):
        made = note("goal", aim, at, denied=denied(found))
        made = replace(made, content=f"{made.content} by {spell(when.day)}", due=when.day) if when else made
        yield Claim(made, found.start("x") + len(said))


@RULES.on(
    rf"{I}(?:have(?: got)?|get|can {ADV}(?:study|do|spend)(?: for)?) {ADV}(?:about |around |like )?"
    rf"(?P<x>(?:{NUMBER}|\d+(?=min)|half an|an) ?(?:minutes?|mins?|hours?|hrs?)\b"
    r"(?P<per> (?:a|per|each|every|on|after|in the|at) (?:school )?\w+)?)"
    r"(?P<why> (?:to|for) (?:study|practi[sc]e|revise|homework|maths?))?"
    r"(?!.*\b(?:left|today|tonight|now|until|before|till|of)\b)"
)
def _time_available(found: Match, at: datetime) -> Iterator[Claim]:
    if found["per"] or found["why"] or "only" in found[0].lower():
        yield Claim(note("time", found["x"], at), found.end())


@RULES.on(
    rf"{I}(?:can {ADV})?(?:study|revise|do (?:my )?homework) {ADV}(?P<x>(?:after|before|at night"
    rf"|in the (?:morning|evening|afternoon)|(?:on|at) (?:the )?{_DAYS})[^,]{{0,30}})(?:,|$)"
)
def _study_time(found: Match, at: datetime) -> Iterator[Claim]:
    yield Claim(note("schedule", said := extent(found["x"]), at), found.start("x") + len(said))


@RULES.on(rf"{I_AM}(?P<no>not |no longer )?busy (?P<x>(?:on|at) (?:the )?{_DAYS}(?:(?:,| and) {_DAYS})*)")
def _busy(found: Match, at: datetime) -> Iterator[Claim]:
    content = f"Is {'not ' * denied(found)}busy {found['x']}"
    yield Claim(about("busy", content, found["x"], negated=denied(found)), found.end())


@RULES.on(
    rf"(?:{I}|we )(?:(?P<no>{NOT}(?:have|own)|have not got|have (?:got )?no)|have got|have|got) "
    rf"(?P<x>{_EQUIPMENT}(?: or {_EQUIPMENT})?)(?=$|,| (?:so|and|but|now|any more|though|either|lol|tho)\b)"
)
def _equipment(found: Match, at: datetime) -> Iterator[Claim]:
    return each(found, things(found), lambda words: note("lacks", words, at, denied=not denied(found)))
