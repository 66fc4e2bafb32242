"""The simulator, and the websocket server that puts it behind the official protocol."""
