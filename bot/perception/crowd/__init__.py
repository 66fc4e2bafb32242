"""Perception of many tanks, for melees and teams."""
