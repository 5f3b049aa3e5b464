"""What follows from a fit: each result beside its printed form."""
