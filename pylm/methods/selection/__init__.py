"""Adding and dropping terms."""
