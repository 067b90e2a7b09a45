"""The one write path, and all that uses it: the queue, versions, disputes and reflection."""
