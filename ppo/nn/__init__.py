"""Layers of a neural network, and the vector arithmetic that makes them fast. `layer.py` has their interface."""
