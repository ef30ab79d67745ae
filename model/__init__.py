"""The mathematics: MorsE vectors, the link predictor and their evaluation."""

import os

from model.memory import keep_freed_memory

# By default OpenMP's idle threads spin, which makes a job several times slower beside another. Read when torch loads.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
keep_freed_memory()
