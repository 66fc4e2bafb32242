"""All that is kept on disk: snapshots, their names, each bot's weights and run folders."""
