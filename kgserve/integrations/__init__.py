"""kgserve inside other frameworks. Each module needs only its own extra, and talks to a server through the client."""
