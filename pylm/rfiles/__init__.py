"""R's serialized objects: `parse` reads bytes, `decode` makes values of them, and `encode` writes bytes."""
