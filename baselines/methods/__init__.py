"""A file per method."""
