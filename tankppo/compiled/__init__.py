"""What compiled code is built from: decorators, records, random numbers and threads."""
