"""Extraction by grammar, for the plainest sentences. It needs no model of any kind."""

from .reading import extract_by_rules, interpret

__all__ = ["extract_by_rules", "interpret"]
