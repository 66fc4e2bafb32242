"""Proximal policy optimisation for continuous actions. Nothing here knows of tanks."""
