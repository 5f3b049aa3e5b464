"""From terms and data to blocks of the model matrix."""
