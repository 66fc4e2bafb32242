"""A named training run, from its settings to its milestones."""
