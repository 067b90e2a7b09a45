"""RDF Dataset Canonicalization (RDFC-1.0), with a limit on the work that look-alike blank nodes can cause."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, permutations

from .verdict import Unchecked

Quad = tuple[str, str, str, str]
"""Subject, predicate, object and graph, each as N-Quads writes it. The default graph is empty."""
_Labels = dict[str, str]

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
XSD = "http://www.w3.org/2001/XMLSchema#"
TYPE, _FIRST, _REST, _NIL = (f"<{RDF}{name}>" for name in ("type", "first", "rest", "nil"))
PLAIN_IRI = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\s\x00-\x20\x7f-\x9f<>"{}|^`\\\ud800-\udfff]*')

# Our own records take no steps, and ordinary credentials about one for each repeated unnamed node.
_STEPS_PER_QUAD = 10
_SPARE_STEPS = 2_000
_MAX_PATH = 200
_NEEDS_ESCAPE = re.compile(r'[\x00-\x1f\x7f"\\]')
_ESCAPES = {"\b": r"\b", "\t": r"\t", "\n": r"\n", "\f": r"\f", "\r": r"\r", '"': r"\"", "\\": r"\\"}


def literal(text: str, datatype: str | None = None) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda found: _ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04X}", text)
    return f'"{escaped}"' if datatype in (None, XSD + "string") else f'"{escaped}"^^<{datatype}>'


class Dataset:
    """A set of quads in the making."""

    def __init__(self) -> None:
        self.quads: set[Quad] = set()
        self._numbers = count()

    def blank(self) -> str:
        return f"_:n{next(self._numbers)}"

    def add_list(self, items: list[str], graph: str) -> str:
        """Returns the head of the list."""
        head = _NIL
        for item in reversed(items):
            rest, head = head, self.blank()
            self.quads.update(((head, _FIRST, item, graph), (head, _REST, rest, graph)))
        return head

    def canonical(self) -> str:
        label = _Labeller(self.quads).labels().get
        return "".join(sorted(_line(label(s, s), p, label(o, o), label(g, g)) for s, p, o, g in self.quads))

    def digest(self) -> bytes:
        return hashlib.sha256(self.canonical().encode()).digest()


def _line(subject: str, predicate: str, object_: str, graph: str) -> str:
    return f"{subject} {predicate} {object_} {graph} .\n" if graph else f"{subject} {predicate} {object_} .\n"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _issue(labels: _Labels, node: str, prefix: str = "_:b") -> str:
    return labels.setdefault(node, f"{prefix}{len(labels)}")


class _Labeller:
    """Sections 4.4 to 4.8 of the recommendation."""

    def __init__(self, quads: set[Quad]) -> None:
        self._mentions: dict[str, list[Quad]] = defaultdict(list)
        for quad in quads:
            for term in {term for term in quad if term.startswith("_:")}:
                self._mentions[term].append(quad)
        self._first_degree = {node: self._hash_first_degree(node) for node in self._mentions}
        self._canonical: _Labels = {}
        self._steps_left = _SPARE_STEPS + _STEPS_PER_QUAD * len(quads)

    def labels(self) -> _Labels:
        by_hash = defaultdict(list)
        for node, digest in self._first_degree.items():
            by_hash[digest].append(node)
        groups = [nodes for _, nodes in sorted(by_hash.items())]
        self._settle(nodes[0] for nodes in groups if len(nodes) == 1)
        for nodes in groups:
            results = [self._hash_n_degree(node, {node: "_:b0"}) for node in nodes if node not in self._canonical]
            for _, labels in sorted(results, key=lambda result: result[0]):
                self._settle(labels)
        return self._canonical

    def _settle(self, nodes: Iterable[str]) -> None:
        for node in nodes:
            _issue(self._canonical, node, "_:c14n")

    def _hash_first_degree(self, node: str) -> str:
        def mask(term: str) -> str:
            return ("_:a" if term == node else "_:z") if term.startswith("_:") else term

        return _hash("".join(sorted(_line(mask(s), p, mask(o), mask(g)) for s, p, o, g in self._mentions[node])))

    def _related(self, node: str, labels: _Labels) -> Iterator[tuple[str, str]]:
        for subject, predicate, object_, graph in self._mentions[node]:
            for position, other in ((f"s{predicate}", subject), (f"o{predicate}", object_), ("g", graph)):
                if other != node and other.startswith("_:"):
                    name = self._canonical.get(other) or labels.get(other) or self._first_degree[other]
                    yield _hash(position + name), other

    def _hash_n_degree(self, node: str, labels: _Labels) -> tuple[str, _Labels]:
        """May add to `labels`."""
        self._spend(len(self._mentions[node]) // 2, labels)
        by_hash = defaultdict(list)
        for digest, other in self._related(node, labels):
            by_hash[digest].append(other)
        data = ""
        for digest, others in sorted(by_hash.items()):
            if len(set(others)) == 1:
                path, labels = self._path(others, labels)
            else:
                tries = [self._path(order, dict(labels)) for order in self._orders(others, labels)]
                path, labels = min(tries, key=lambda result: result[0])
            data += digest + path
        return _hash(data), labels

    def _orders(self, nodes: list[str], labels: _Labels) -> Iterator[tuple[str, ...]]:
        for order in permutations(nodes):
            self._spend(len(order), labels)
            yield order

    def _path(self, order: Iterable[str], labels: _Labels) -> tuple[str, _Labels]:
        path, fresh = "", []
        for node in order:
            if node not in self._canonical and node not in labels:
                fresh.append(node)
            path += self._canonical.get(node) or _issue(labels, node)
        for node in fresh:
            digest, labels = self._hash_n_degree(node, labels)
            path += f"{labels[node]}<{digest}>"
        return path, labels

    def _spend(self, steps: int, labels: _Labels) -> None:
        self._steps_left -= max(steps, 1)
        if self._steps_left < 0 or len(labels) > _MAX_PATH:
            raise Unchecked("It has too many look-alike unnamed parts to check in reasonable time.")
