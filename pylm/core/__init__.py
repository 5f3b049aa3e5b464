"""What a model is: its call, its data, the interface to its results, and the shapes that results take."""
