"""The files of annotation tools, which mark spans by character offset."""
