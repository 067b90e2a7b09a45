"""Export and import. The formats that we write are in `writers/`, and those that we read are in `readers/`."""
