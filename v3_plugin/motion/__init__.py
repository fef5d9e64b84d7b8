"""How the picture moves: optical flow between frames, curved paths, and neighbours aligned for the encoder."""
