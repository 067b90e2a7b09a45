"""Finding memories and past lessons, and putting them in a prompt."""
