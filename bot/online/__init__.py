"""Learning while playing."""
