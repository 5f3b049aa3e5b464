"""The kinds of model, each with its fitter, its summary and its own tables."""
