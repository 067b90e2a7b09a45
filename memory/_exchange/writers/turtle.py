"""The entity graph as RDF, in Turtle."""

import json
from typing import NamedTuple
from urllib.parse import quote

from ..._recall.entity_graph import EntityGraph
from ...grants import LEARNER
from ..contents import derived_urn
from ..vocabulary import NAMESPACE

_CLASSES = {
    LEARNER: "schema:Person",
    "person": "schema:Person",
    "place": "schema:Place",
    "organisation": "schema:Organization",
    "pet": "plm:Pet",
}


class LearnerGraph(NamedTuple):
    graph: EntityGraph
    learner_urn: str


def to_turtle(source: LearnerGraph) -> str:
    graph, learner_urn = source

    def node(entity_id: str) -> str:
        return f"<{learner_urn if entity_id == LEARNER else derived_urn('entity', learner_urn, entity_id)}>"

    blocks = [f"@prefix schema: <https://schema.org/> .\n@prefix plm: <{NAMESPACE}> ."]
    for entity in graph.entities:
        facts = [f"a {_CLASSES[entity.kind]}", f"schema:name {_literal(entity.name)}"]
        facts += (f"{_term(name)} {_literal(value)}" for name, values in entity.properties.items() for value in values)
        facts += (f"{_term(edge.relation)} {node(edge.target)}" for edge in graph.relations if edge.source == entity.id)
        blocks.append(f"{node(entity.id)}\n    " + " ;\n    ".join(dict.fromkeys(facts)) + " .")
    return "\n\n".join(blocks) + "\n"


def _term(name: str) -> str:
    local = name.replace(" ", "_")
    return f"plm:{local}" if local.isascii() and local.isidentifier() else f"<{NAMESPACE}{quote(local, safe='')}>"


def _literal(text: str) -> str:
    """Every escape that JSON writes is one of Turtle's too."""
    return json.dumps(text, ensure_ascii=False)
