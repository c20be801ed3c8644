from django.conf import settings
from django.db import models

from classifier.models.datasets import Dataset

REDOABLE = models.Q(state="undone", undo_bytes__gt=0)


class Change(models.Model):
    """One revision of a dataset. This one log serves history, undo and catching up."""

    class State(models.TextChoices):
        UNDOABLE = "undoable"
        UNDONE = "undone"
        FINAL = "final", "Undo stops here"
        PASSED_OVER = "passed_over", "Undo passes over it"

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="changes", db_index=False)
    revision = models.PositiveBigIntegerField()
    stamp = models.CharField(max_length=16)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    # The user's name at the time, which outlasts their account.
    user_name = models.CharField(max_length=150, blank=True, db_default="")
    time = models.DateTimeField(auto_now_add=True)
    summary = models.TextField()
    state = models.CharField(max_length=12, choices=State)
    # Ids of the samples added, changed or removed; null for a bulk change, after which arrays are reloaded.
    touched = models.JSONField(null=True)
    # Once the change is undone, these two are for redoing it. They are emptied when neither can be done.
    undo_steps = models.JSONField(default=list)
    undo_bytes = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["dataset", "revision"], name="one_change_a_revision")]
        indexes = [
            models.Index(
                fields=["dataset", "revision"], name="undoable_changes", condition=models.Q(state="undoable")
            ),
            models.Index(fields=["dataset", "revision"], name="redoable_changes", condition=REDOABLE),
        ]

    def __str__(self) -> str:
        return self.summary

    @property
    def author(self) -> str | None:
        """None for a change by a command or by the site itself."""
        return self.user.username if self.user else self.user_name or None
