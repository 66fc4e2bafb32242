"""The official rules, compiled. It knows nothing of messages or sockets."""
