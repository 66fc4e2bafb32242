"""Child processes and background threads that always end with their owner."""
