import uuid
from pathlib import Path

from django.conf import settings
from django.db import models
from django.urls import reverse

from classifier.models.datasets import Dataset


class Job(models.Model):
    """Long work. This row is the truth about it; the queue only says when to look."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (State.QUEUED, State.RUNNING)

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=20)
    # Null for work that the site or a command started.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="jobs")
    dataset = models.ForeignKey(Dataset, models.CASCADE, null=True, related_name="jobs")
    options = models.JSONField(default=dict)
    long = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    progress = models.FloatField(default=0)
    result = models.JSONField(null=True)
    error = models.JSONField(null=True)
    attempt = models.PositiveSmallIntegerField(default=0)
    created = models.DateTimeField(auto_now_add=True)
    heartbeat = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.kind} job, {self.state}"

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def open(self) -> bool:
        return self.state in self.OPEN

    @property
    def folder(self) -> Path:
        """Holds `upload`, erased when the job ends, and whatever a finished job leaves to download."""
        return settings.UPLOAD_DIR / "jobs" / str(self.pk)

    @property
    def upload(self) -> Path:
        return self.folder / "upload"
