"""What every format is read with: pieces of text, a parser, and the stream."""
