"""What works on any model that has the parts it needs."""
