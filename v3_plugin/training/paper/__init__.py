"""Training the paper's model: footage or generated shots, the step across processes, and the run."""
