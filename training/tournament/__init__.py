"""Everyone against everyone: who enters, the games, the figures and their page."""
