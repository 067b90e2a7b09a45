"""Export and import. A format that we write is a module in `writers/`, and one that we read is in `readers/`."""
