"""An upload's cells as a spreadsheet has them: which are numbers or dates, and how each is shown."""
