"""Frozen, repeatable evaluation in the simulator, and its statistics."""
