"""Surveys of a whole graph, with bounded work: its likeliest missing links, and its suspect ones."""
