"""A column's cells as numbers or as coded texts, for any stage that needs them."""
