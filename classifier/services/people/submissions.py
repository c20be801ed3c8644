"""Acting once on a form, however often it is sent. The database decides which request is the first."""

import secrets
import time
from datetime import timedelta

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from classifier.errors import Busy
from classifier.models.submissions import Submission

KEPT = timedelta(days=7)
# Counted from the first request's start, so nobody waits for one whose process was killed long ago.
LONGEST_WAIT = timedelta(seconds=30)
_SECONDS_BETWEEN_LOOKS = 0.05
_NONCE_BYTES = 12


class SentForm:
    """`content` stands for all that was sent. It has the page's random token, which is stored nowhere."""

    def __init__(self, content: bytes):
        self._digest = salted_hmac("form digest", content, algorithm="sha256").hexdigest()
        self._cipher = AESGCM(salted_hmac("form key", content, algorithm="sha256").digest())
        self._rows = Submission.objects.filter(digest=self._digest)

    def claim(self) -> bool:
        """Whether this request is the first. If so, it must later `finish` or `release`."""
        try:
            with transaction.atomic():
                Submission.objects.create(digest=self._digest, time=timezone.now())
        except IntegrityError:
            return False
        return True

    def release(self) -> None:
        """Let a repeat be carried out."""
        self._rows.delete()

    def finish(self, outcome: bytes) -> None:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        self._rows.update(outcome=nonce + self._cipher.encrypt(nonce, outcome, None), time=timezone.now())
        Submission.objects.filter(time__lt=timezone.now() - KEPT).delete()

    def outcome(self) -> tuple[bytes, timedelta] | None:
        """The first request's outcome and its age, waiting for it if need be. None if there is no first."""
        while row := self._rows.first():
            age = timezone.now() - row.time
            if row.outcome is not None:
                stored = bytes(row.outcome)
                return self._cipher.decrypt(stored[:_NONCE_BYTES], stored[_NONCE_BYTES:], None), age
            if age > LONGEST_WAIT:
                raise Busy(
                    "This form was sent already, and the site has not finished with it. "
                    "See whether it took effect. If not, reload its page and send it again."
                )
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return None
