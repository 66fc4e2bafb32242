"""The seat: a tick in, an intent out, whoever decides."""
