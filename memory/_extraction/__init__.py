"""From a conversation to candidate notes: by a model, by the tagger, or by rules. It touches no storage."""
