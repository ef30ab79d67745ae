"""The evidence about each candidate answer, one file for each kind."""
