"""The shipped snapshots."""
