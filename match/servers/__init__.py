"""Reaching a server as its controller, and starting the official one."""
