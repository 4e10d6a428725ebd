"""What every layer shares: frame and result types, parameters, the clock, and how kernels and networks are run."""
