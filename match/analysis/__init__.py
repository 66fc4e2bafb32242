"""Why each side won or lost, from replays."""
