"""Predictors that poll the most similar past situations, and the plans that they price."""
