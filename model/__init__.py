"""The mathematics: MorsE vectors, the link predictor and their evaluation."""
