"""Tags: how they are written and encoded, the spans they mark, and dictionaries."""
