"""A graph as the models take it: adjacency, hashes of names, and hold-outs."""
