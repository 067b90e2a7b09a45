"""Past lessons: what was said, what was shown, and how it went."""
