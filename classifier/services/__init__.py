"""Every rule that touches the database. Pages, the admin, the API and commands all call these."""
