"""Cheap predictors that count guess factors in bins."""
