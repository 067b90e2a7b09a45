"""One turn of a conversation, the same for every integration, and the reading of the thread around it."""
