"""The class table, cell databases and image decoding."""
