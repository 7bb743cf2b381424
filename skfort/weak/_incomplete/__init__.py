"""Learning from annotation that missed some spans."""
