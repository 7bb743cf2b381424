"""The file formats, each with its parser, its ``read_*`` and its ``write_*``.

To add a format, give it a module here:

1. Subclass `FormatParser`, or `ColumnParser` if the format has one token a row.
2. Write ``read_*`` as a call of `read_file` with that parser.
3. List the parser in ``_open.PARSERS`` and its name in ``FormatName`` beside it, so
   that `open_corpus` reads it too.

``_jsonl`` is the shortest example.
"""
