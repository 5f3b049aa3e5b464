"""From a formula to its terms."""
