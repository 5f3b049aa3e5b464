"""R's plots of a fit, drawn with matplotlib."""
