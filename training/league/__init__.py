"""Whom the learner meets."""
