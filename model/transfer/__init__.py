"""Completing a target graph from source graphs: alignment, candidates, and the choice among them."""
