"""The rules, geometry and wire messages of Robocode Tank Royale."""
