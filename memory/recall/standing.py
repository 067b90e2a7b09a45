"""Needs that hold whatever the lesson is about, so no query would find them."""

import heapq
from bisect import bisect_left, insort
from collections.abc import Iterator

from memory.access.record import Entry
from memory.access.view import View
from memory.policy import Label
from memory.schema import Category, Status

_Key = tuple[bool, bool, bool, int, str]
_WHO_THEY_ARE = ("name", "nickname", "grade", "age", "language", "studies")


class StandingIndex:
    def __init__(self) -> None:
        self.by_label: dict[Label, list[_Key]] = {}

    def update(self, old: Entry | None, new: Entry | None) -> None:
        if old and (key := _key(old)):
            keys = self.by_label[old.label]
            del keys[bisect_left(keys, key)]
        if new and (key := _key(new)):
            insort(self.by_label.setdefault(new.label, []), key)


def standing_needs(view: View) -> Iterator[Entry]:
    """What is known before what is guessed; within each, who they are and their constraints, then ways of
    learning, then other preferences; then the newest."""
    lists = [reversed(keys) for label, keys in view.index(StandingIndex).by_label.items() if view.sees(label)]
    return (entry for *_, memory_id in heapq.merge(*lists, reverse=True) if (entry := view.entry(memory_id)))


def _key(entry: Entry) -> _Key | None:
    """None for a memory that is no standing need. The greatest is the most needed."""
    item = entry.item
    essential = (item.property in _WHO_THEY_ARE and item.entity is None) or item.category is Category.CONSTRAINT
    way_of_learning = item.property == "learning_style"
    preference = item.category is Category.PREFERENCE and item.property not in ("likes", "hobby", "favorite")
    if item.status is Status.ACTIVE and (essential or way_of_learning or preference):
        return not entry.label.guess, essential, way_of_learning and not essential, entry.position, item.memory_id
    return None
