"""The spaCy component, which ``nlp.add_pipe("skfort")`` finds by its entry point."""
