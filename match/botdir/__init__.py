"""Tank Royale bot directories: starting other people's, and writing our own."""
