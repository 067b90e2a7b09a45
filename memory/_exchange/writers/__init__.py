"""One module for each export format. `exporting.py` lists them."""
