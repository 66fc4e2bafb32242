"""Atomic files, locks, envelopes and settings."""
