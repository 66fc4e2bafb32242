"""The `tankppo` command: parsing and display only."""
