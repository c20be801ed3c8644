"""Forms. They draw fields and place errors; the services check the values."""
