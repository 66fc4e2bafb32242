"""Scripted opponents, on the same perception and controller as the learner."""
