"""Extraction by grammar, for the plainest sentences. It needs no model of any kind."""

from memory.extraction.rules.reading import extract_by_rules
from memory.extraction.rules.statements import interpret

__all__ = ["extract_by_rules", "interpret"]
