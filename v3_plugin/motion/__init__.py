"""How the picture moves: optical flow between frames, curved paths, layers, cuts and grain."""
