"""The part of R's expression language that formulas use: parse, deparse and evaluate."""
