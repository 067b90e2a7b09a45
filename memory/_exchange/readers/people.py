"""Works out which of a file's ids and e-mail addresses belong to one person."""

from collections.abc import Iterable
from dataclasses import replace

from ..findings import Reading


def mailbox(address: str) -> str:
    """The key of an e-mail address, however it is spelled."""
    return address.casefold().removeprefix("mailto:")


class People:
    """Keys that describe one person anywhere in the file do so everywhere in it. A shared name links nobody."""

    def __init__(self) -> None:
        self._parent: dict[str, str] = {}
        self._order: dict[str, int] = {}
        self._names: dict[str, str] = {}
        self._addresses: dict[str, str] = {}

    def add(
        self, identifier: str, *, addresses: Iterable[str] = (), aliases: Iterable[str] = (), name: str = ""
    ) -> str:
        """Returns a key for `Found.person`, empty if nothing identifies them."""
        addresses = [mailbox(address) for address in addresses if address]
        if identifier.casefold().startswith("mailto:"):
            addresses, identifier = [mailbox(identifier), *addresses], ""
        keys = [key for key in (identifier, *addresses, *aliases) if key] or [name]
        if not keys[0]:
            return ""
        for key in keys:
            self._parent.setdefault(key, key)
            self._order.setdefault(key, len(self._order))
            first, second = sorted((self._root(keys[0]), self._root(key)), key=self._order.__getitem__)
            self._parent[second] = first
        if name:
            self._names.setdefault(keys[0], name)
        if addresses:
            self._addresses.setdefault(keys[0], addresses[0])
        return keys[0]

    def settle(self, reading: Reading) -> Reading:
        """Gives each person the first key that the file used for them, and a name."""
        found = [replace(each, person=self._root(each.person) if each.person else None) for each in reading.found]
        labels: dict[str, str] = {}
        for key, label in (*self._names.items(), *self._addresses.items()):
            labels.setdefault(self._root(key), label)
        names = {each.person: labels[each.person] for each in found if each.person and each.person in labels}
        return replace(reading, found=found, names=names)

    def _root(self, key: str) -> str:
        while (parent := self._parent.get(key, key)) != key:
            self._parent[key] = self._parent[parent]  # keeps long chains from being walked twice
            key = parent
        return key
