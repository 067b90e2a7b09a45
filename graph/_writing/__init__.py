"""The Writing Coach's tools and its offline lesson. A false alarm is treated as worse than a miss."""
