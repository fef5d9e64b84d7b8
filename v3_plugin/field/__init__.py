"""The Video Fourier Field: its weights, the encoder that fills its voxels, and the reference sampler."""
