"""From six outputs to points, and from points to an intent. Pure and deterministic."""
