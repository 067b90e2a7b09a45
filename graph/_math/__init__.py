"""The Math Tutor's tools and its offline lesson, on top of `solver/`."""
