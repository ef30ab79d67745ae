"""The shapes of replies, which the service writes and the client reads."""
