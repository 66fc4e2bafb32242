"""One seat and a websocket."""
