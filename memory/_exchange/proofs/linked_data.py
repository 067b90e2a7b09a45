"""The JSON-LD contexts that we hold, and the RDF of other people's credentials.

PyLD expands them. The step from there to quads is ours, because PyLD's takes quadratic time and silently drops whatever
RDF cannot hold, which would then pass as signed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from ..vocabulary import NAMESPACE, as_list
from ..writers.clr import MEMORY_CONTEXT
from .canonical import PLAIN_IRI, RDF, TYPE, XSD, Dataset, literal
from .shape import CLR
from .verdict import Failed, Unchecked, quoted

# openbadgeslib answers for this URL with a later revision, under which genuine signatures would fail.
_UNVERSIONED_BADGE_CONTEXT = "https://purl.imsglobal.org/spec/ob/v3p0/context.json"
_MAX_CONTEXTS = 16
_MAX_INLINE_TERMS = 300
_PLAIN_KEYWORDS = {"@context", "@value", "@language"}
_PLAIN_DEFINITION = {"@id", "@type", "@container", "@protected"}
_WEB = ("https://", "http://")
MAX_VALUES = 150_000
"""For one file, whose embedded credentials count twice. A badge has about a hundred."""
_CONTEXT_COST = 10
_ABSOLUTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S*")
_LANGUAGE = re.compile(r"[A-Za-z]+(-[A-Za-z0-9]+)*")


@cache
def standard_contexts() -> dict[str, dict[str, Any]]:
    # Slow to import, and our own files never need them.
    from openbadgeslib.ob3 import bundled_clr_contexts
    from openbadgeslib.ob3.contexts import bundled_contexts

    contexts = bundled_contexts() | bundled_clr_contexts()
    return {url: context for url, context in contexts.items() if url != _UNVERSIONED_BADGE_CONTEXT}


def load_context(url: str, _options: object = None) -> dict[str, Any]:
    """PyLD's only document loader."""
    if url not in standard_contexts():
        raise Unchecked(f"Its context {quoted(url)} is not available offline.")
    return {"contextUrl": None, "documentUrl": url, "document": standard_contexts()[url]}


def objects(value: Any, skip: str | None = None) -> Iterator[dict[str, Any]]:
    """Every object in a JSON value, except those under the key `skip`."""
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            yield value
            pending.extend(child for key, child in value.items() if key != skip)
        elif isinstance(value, list):
            pending.extend(value)


@cache
def _reserved() -> frozenset[str]:
    """Every term and IRI that readers give a fixed meaning."""
    nodes = list(objects([MEMORY_CONTEXT, *standard_contexts().values()]))
    return frozenset(word for node in nodes for pair in node.items() for word in pair if isinstance(word, str))


def require_contexts(document: dict[str, Any]) -> None:
    """Before expansion, so that it starts only on contexts that we hold and that are cheap to process."""
    if not document.get("@context"):
        raise Unchecked("It has no context, so what was signed cannot be worked out.")
    for node in objects(document, skip="@context"):
        contexts = as_list(node.get("@context"))
        inline = list(objects(contexts))
        if len(contexts) > _MAX_CONTEXTS or sum(map(len, inline)) > _MAX_INLINE_TERMS:
            raise Unchecked("Its contexts are too large to check in reasonable time.")
        imported = [url for part in inline for key in ("@context", "@import") for url in as_list(part.get(key))]
        for url in (*contexts, *imported):
            if isinstance(url, str):
                load_context(url)


def require_plain_spelling(document: dict[str, Any]) -> None:
    """A signature covers RDF, so whoever holds a file can rename, swap or hide its fields without breaking it."""
    for node in objects(document, skip="@context"):
        for context in as_list(node.get("@context")):
            if isinstance(context, dict) and context != MEMORY_CONTEXT:
                for term, definition in context.items():
                    if not _only_adds(term, definition):
                        raise Unchecked(f"Its inline context defines {quoted(term)}, which could change its meaning.")
        for key, value in node.items():
            ids = [entry["id"] for entry in as_list(value) if isinstance(entry, dict) and "id" in entry]
            if len(ids) > len(set(map(str, ids))):
                raise Unchecked(f"It lists one thing twice under {quoted(key)}, which could hide signed fields.")
            is_extension = key.startswith(_WEB) and key not in _reserved()
            if (key.startswith("@") or ":" in key) and key not in _PLAIN_KEYWORDS and not is_extension:
                if key == "@type" and "@value" in node:
                    continue
                raise Unchecked(f"It uses {quoted(key)}, which could hide signed fields from a reader.")


def _only_adds(term: str, definition: Any) -> bool:
    """True for a new name for a new thing."""
    if term in ("@protected", "@version") or (term, definition) in (("id", "@id"), ("type", "@type")):
        return True
    if term.startswith("@") or ":" in term or term in _reserved():
        return False
    if isinstance(definition, dict) and definition.keys() <= _PLAIN_DEFINITION:
        definition = definition.get("@id")
    return isinstance(definition, str) and definition.startswith(_WEB) and definition not in _reserved()


def canonical_json(value: Any) -> bytes:
    """RFC 8785."""
    from pyld.jsonld import canonicalize

    return bytes(canonicalize(value))


def _uncovered(what: str) -> Failed:
    return Failed(f"The signature does not cover {what}.")


class Expander:
    """Serves one file: its credentials share processed contexts and one allowance of work."""

    def __init__(self) -> None:
        self._values_left = MAX_VALUES
        self._resolver: Any = None

    def spend(self, document: dict[str, Any]) -> None:
        for node in objects(document, skip="@context") if self._values_left >= 0 else ():
            self._values_left -= sum(len(as_list(value)) or 1 for value in node.values())
            self._values_left -= _CONTEXT_COST * len(as_list(node.get("@context")))
        if self._values_left < 0:
            raise Unchecked("The file is too large to check in reasonable time.")

    def dataset(self, document: dict[str, Any]) -> Dataset:
        self.spend(document)
        require_contexts(document)
        expanded = self._expand(document)
        # Embedded credentials get verdicts of their own, and another's record may well hold one of ours.
        for node in objects(expanded, skip=CLR + "verifiableCredential"):
            if any(str(name).startswith(NAMESPACE) for name in (*node, *as_list(node.get("@type")))):
                raise Failed("It uses our terms without the exact context that gives them their meaning.")
        writer = _Writer()
        for node in expanded:
            writer.node(node, "")
        return writer.dataset

    def _expand(self, document: dict[str, Any]) -> list[dict[str, Any]]:
        from pyld import jsonld  # slow to import, and our own files never need it

        # Not PyLD's own cache, which is shared with whatever else in the process uses it.
        self._resolver = self._resolver or jsonld.ContextResolver({}, load_context)
        options = {"documentLoader": load_context, "contextResolver": self._resolver, "base": None}
        dropped: list[str | None] = []
        try:
            expanded = jsonld.expand(document, options, on_property_dropped=dropped.append)
        except jsonld.JsonLdError as error:
            raise Unchecked(f"It is not valid JSON-LD ({error.code or 'unknown cause'}).") from None
        if dropped:
            raise _uncovered(f"the field {quoted(dropped[0])}" if dropped[0] else "a field that its context blanks out")
        return list(expanded)


class _Writer:
    """Deserialize JSON-LD to RDF, on the expanded tree."""

    def __init__(self) -> None:
        self.dataset = Dataset()
        self._blanks: dict[str, str] = defaultdict(self.dataset.blank)

    def node(self, node: dict[str, Any], graph: str) -> str:
        subject = self._name(node["@id"]) if "@id" in node else self.dataset.blank()
        add = self.dataset.quads.add
        for key, values in node.items():
            if key == "@type":
                for name in values:
                    add((subject, TYPE, self._name(name), graph))
            elif key in ("@graph", "@included"):
                for child in values:
                    self.node(child, subject if key == "@graph" else graph)
            elif key == "@reverse":
                raise Unchecked("It uses '@reverse', which could hide signed fields from a reader.")
            elif key != "@id":
                predicate = self._iri(key)
                for value in values:
                    add((subject, predicate, self._object(value, graph), graph))
        return subject

    def _name(self, name: str) -> str:
        return self._blanks[name] if name.startswith("_:") else self._iri(name)

    def _iri(self, iri: str) -> str:
        if not _ABSOLUTE.fullmatch(iri):
            raise _uncovered(f"{quoted(iri)}, which is neither a defined term nor a full IRI")
        if not PLAIN_IRI.fullmatch(iri):
            raise Unchecked(f"Signers disagree about how to write the IRI {quoted(iri)}.")
        return f"<{iri}>"

    def _object(self, value: dict[str, Any], graph: str) -> str:
        if "@list" in value:
            return self.dataset.add_list([self._object(item, graph) for item in value["@list"]], graph)
        if "@value" not in value:
            return self.node(value, graph)
        if "@index" in value:
            raise _uncovered("'@index'")
        if "@direction" in value:
            raise Unchecked("Signers disagree about how to write '@direction'.")
        if "@language" in value:
            if not _LANGUAGE.fullmatch(value["@language"]):
                raise _uncovered(f"text in the language {quoted(value['@language'])}")
            return f"{literal(value['@value'])}@{value['@language']}"
        datatype = value.get("@type")
        if datatype == "@json":
            return literal(canonical_json(value["@value"]).decode(), RDF + "JSON")
        return _typed(value["@value"], datatype and self._iri(datatype)[1:-1])


def _typed(value: str | float, datatype: str | None) -> str:
    if isinstance(value, str):
        return literal(value, datatype)
    if isinstance(value, bool):
        return literal(str(value).lower(), datatype or XSD + "boolean")
    if value % 1 == 0 and abs(value) < 1e21 and datatype != XSD + "double":
        return literal(str(int(value)), datatype or XSD + "integer")
    mantissa, exponent = f"{value:.15E}".split("E")
    return literal(f"{mantissa[:-14]}{mantissa[-14:].rstrip('0')}E{int(exponent)}", datatype or XSD + "double")
