"""The `embed` job, which turns a graph into a snapshot."""
