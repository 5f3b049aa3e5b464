"""Leverage and leave-one-out diagnostics."""
