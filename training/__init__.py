"""Self-play in many simulated arenas at once."""
