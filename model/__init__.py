"""The mathematics: MorsE vectors, the link predictor and their evaluation."""

from model.memory import keep_freed_memory

keep_freed_memory()
