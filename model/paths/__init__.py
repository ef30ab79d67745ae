"""The link predictor: evidence gathered from the graph, and a small ranker that weighs it."""
