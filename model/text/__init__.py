"""Words: the names, labels and descriptions of a graph, and the questions put to it."""
