"""R without a model: summaries of data, tests, distributions and random numbers."""
