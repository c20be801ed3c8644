"""Whether this server can do its work."""

from datetime import timedelta

from django.db import OperationalError, connection
from django.db.models.functions import Now

from classifier.errors import Unavailable
from classifier.models import Job
from classifier.services.work.jobs import require_disk_space

_UNATTENDED_AFTER = timedelta(minutes=1)


def check_health() -> dict[str, str]:
    """Raises if the database is out of reach. The rest stop some work but not answers, so they are told."""
    if connection.vendor == "postgresql":
        from classifier.services.installation.connections import is_silent  # Loads psycopg.

        if is_silent():
            raise OperationalError("PostgreSQL does not answer.")
    long_ago = Now() - _UNATTENDED_AFTER
    overdue = Job.objects.filter(state__in=Job.OPEN, heartbeat__lt=long_ago).exists()
    working = Job.objects.filter(state=Job.State.RUNNING, heartbeat__gte=long_ago)
    parts = {
        "database": "ok",
        "disk": "ok",
        "jobs": "no worker" if overdue and not working.exists() else "ok",
    }
    try:
        require_disk_space(0)
    except Unavailable:
        parts["disk"] = "nearly full"
    return {"status": "ok" if set(parts.values()) == {"ok"} else "degraded", **parts}
