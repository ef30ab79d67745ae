"""The link predictor: counts from the graph become signals, which a small ranker weighs."""
