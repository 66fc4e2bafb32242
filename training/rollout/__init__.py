"""The one game loop, for training, evaluation and the environments."""
