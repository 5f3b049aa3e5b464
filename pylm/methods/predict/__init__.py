"""Predictions for fitted and new rows."""
