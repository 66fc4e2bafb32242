"""The browser's view of a live game or a replay."""
