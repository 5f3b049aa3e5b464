"""Least squares by the normal equations, on arrays alone. docs/solver.md gives the method."""
