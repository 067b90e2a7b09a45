"""Builds the tagger's weights and the speller's vocabulary from the labelled lines: `make train`."""
