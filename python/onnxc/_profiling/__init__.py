"""Maps the times of a runtime's kernels back to the model, and reports them."""
