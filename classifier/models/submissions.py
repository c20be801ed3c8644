from django.db import models


class Submission(models.Model):
    """A form that was sent, kept for a while so that a repeat of it does not act again."""

    # A keyed hash of the form. Neither the form nor the outcome can be read back from this row alone.
    digest = models.CharField(max_length=64, primary_key=True)
    # When it was received, and later when it was finished.
    time = models.DateTimeField(db_index=True)
    # Encrypted with a key made from the form. Null while the form is being carried out.
    outcome = models.BinaryField(null=True)

    def __str__(self) -> str:
        return self.digest
