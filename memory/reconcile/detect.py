"""Pure conflict detection: how a new statement relates to one stored memory."""

from enum import Enum, auto

from memory.extraction.candidate import Link
from memory.extraction.ways import WAYS, way_of
from memory.properties import PropertyKind, PropertyRegistry
from memory.reconcile.wording import gist, overlap, value_key
from memory.schema import Statement
from memory.subjects import lineage
from memory.words import fold

SIMILAR = 0.6


class Relation(Enum):
    UNRELATED = auto()
    SAME = auto()
    CHANGED = auto()
    """Both can be true, but not at the same time."""
    CONTRADICTS = auto()
    """One of them is a mistake."""
    DOUBTFUL = auto()
    """They seem to disagree."""


def entity_key(statement: Statement) -> str:
    return fold(statement.entity or "")


def comparable(new: Statement, old: Statement) -> bool:
    """A general liking for diagrams does not conflict with disliking them in geometry."""
    related = new.subject in lineage(old.subject) or old.subject in lineage(new.subject)
    return related and set(new.purposes) == set(old.purposes)


def relate(new: Statement, old: Statement, properties: PropertyRegistry) -> Relation:
    if not comparable(new, old) or new.due != old.due:  # two dates may well be two quizzes
        return Relation.UNRELATED
    mine, theirs = properties.get(new.property), properties.get(old.property)
    if mine and theirs and new.value and old.value:
        if (mine.family or mine.name) != (theirs.family or theirs.name):
            return Relation.UNRELATED
        return _relate_claims(new, old, mine.kind)
    if new.category is not old.category:
        return Relation.UNRELATED
    one, other = gist(new.content), gist(old.content)
    if one.words == other.words:
        return Relation.SAME if one.negated == other.negated else Relation.CHANGED
    if one.negated != other.negated and overlap(one, other) >= SIMILAR:
        return Relation.DOUBTFUL
    return Relation.UNRELATED


def _relate_claims(new: Statement, old: Statement, kind: PropertyKind) -> Relation:
    if (mine := way_of(new)) and (theirs := way_of(old)):
        if mine == theirs:
            return Relation.SAME if new.negated == old.negated else Relation.CHANGED
        if WAYS[mine].opposite != theirs:
            return Relation.UNRELATED
        return Relation.UNRELATED if new.negated or old.negated else Relation.CHANGED
    exact = kind is PropertyKind.STABLE
    same_value = value_key(new.value or "", exact=exact) == value_key(old.value or "", exact=exact)
    if entity_key(new) != entity_key(old):
        denies_them_all = same_value and new.negated != old.negated and (new if new.negated else old).entity is None
        return Relation.CHANGED if denies_them_all and kind is PropertyKind.MULTI_VALUED else Relation.UNRELATED
    if same_value:
        counted = gist(new.content).numbers if kind is PropertyKind.MULTI_VALUED else ()
        recounted = counted and counted != gist(old.content).numbers  # "two dogs", then "three dogs"
        return Relation.CHANGED if new.negated != old.negated or recounted else Relation.SAME
    if kind is PropertyKind.MULTI_VALUED or new.negated or old.negated:
        return Relation.UNRELATED
    return Relation.CONTRADICTS if kind is PropertyKind.STABLE else Relation.CHANGED


def as_linked(new: Statement, old: Statement, link: Link, properties: PropertyRegistry) -> Relation:
    """A model's opinion, as far as it may go. It cannot replace what does not change, or move a quote elsewhere."""
    if link.relation == "same":
        return Relation.SAME if comparable(new, old) and new.category is old.category else Relation.UNRELATED
    known = properties.get(old.property)
    if known and known.kind is PropertyKind.STABLE:
        return Relation.CONTRADICTS
    return Relation.CHANGED if link.relation == "replaces" else Relation.DOUBTFUL


def same_kind(one: Statement, other: Statement) -> bool:
    """Both say that the learner has, say, a dog; the other one names it."""
    return (
        other.entity is not None
        and one.property == other.property
        and not (one.negated or other.negated)
        and value_key(one.value or "") == value_key(other.value or "")
        and comparable(one, other)
    )


def is_rescheduled(new: Statement, old: Statement) -> bool:
    same_event = new.property == old.property and value_key(new.value or "") == value_key(old.value or "")
    return same_event and new.due != old.due and comparable(new, old)


def is_vaguer(one: Statement, other: Statement) -> bool:
    """ "Has a dog" beside "Has a dog named Max", or a friend Sam beside a friend Sam Lee."""
    if not same_kind(one, other):
        return False
    return entity_key(other).startswith(f"{entity_key(one)} ") if one.entity else not gist(one.content).numbers
