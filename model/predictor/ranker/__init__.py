"""The small network that turns a candidate's signals into a score."""
