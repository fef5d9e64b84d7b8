"""Training and evaluation: generated shots, the loop, and the scoring protocols."""
