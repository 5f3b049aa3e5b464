"""R's formatting of numbers, vectors and tables. Nothing here knows about models."""
