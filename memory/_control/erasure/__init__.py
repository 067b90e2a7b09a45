"""Erasing a memory, a record or a learner, from the store and from saved threads."""
