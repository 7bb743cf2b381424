"""HTML and Markdown, with their links and emphasis."""
