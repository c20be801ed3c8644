"""A file that is uploaded but not yet used, kept with its owner's choices until a job succeeds with it."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO
from uuid import UUID, uuid4

import orjson
from django.conf import settings

from classifier.errors import NotFound
from classifier.services.access import Actor, require_sign_in
from classifier.services.files.file_options import file_name
from classifier.services.files.uploads import checked_size
from classifier.services.work.jobs import keep_upload


@dataclass
class ImportDraft:
    """`choices` is the form as last sent. The positions in it are those of the `headings`."""

    token: str
    folder: Path
    name: str
    choices: dict[str, str]
    headings: list[str] = field(default_factory=list)

    @property
    def file(self) -> Path:
        return self.folder / "upload"

    def save(self) -> None:
        written = self.folder / uuid4().hex
        written.write_bytes(
            orjson.dumps({"name": self.name, "choices": self.choices, "headings": self.headings})
        )
        written.replace(self.folder / "about")

    def copy_for_job(self) -> Path:
        copy = self.folder / uuid4().hex
        try:
            copy.hardlink_to(self.file)
        except OSError:
            shutil.copyfile(self.file, copy)
        return copy


def _folder(user: Actor, token: UUID | str) -> Path:
    return settings.UPLOAD_DIR / "previews" / f"{user.pk}-{token}"


def make_draft(*, user: Actor, upload: IO[bytes], name: object) -> ImportDraft:
    """A user's oldest drafts make way for new ones, so they cannot fill the disk."""
    require_sign_in(user)
    checked_size(upload)
    token = str(uuid4())
    draft = ImportDraft(token, _folder(user, token), file_name(name), {})
    earlier = sorted(draft.folder.parent.glob(f"{user.pk}-*"), key=lambda folder: -folder.stat().st_mtime)
    for folder in earlier[settings.LIMITS.waiting_jobs :]:
        shutil.rmtree(folder, ignore_errors=True)
    keep_upload(upload, draft.file)
    draft.save()
    return draft


def get_draft(*, user: Actor, token: UUID) -> ImportDraft:
    require_sign_in(user)
    folder = _folder(user, token)
    try:
        return ImportDraft(str(token), folder, **orjson.loads((folder / "about").read_bytes()))
    except FileNotFoundError:
        raise NotFound("This file has been used, or was cleared away. Choose it again.") from None


def discard_draft(*, user: Actor, token: str) -> None:
    shutil.rmtree(_folder(user, token), ignore_errors=True)


def find_draft(*, user: Actor, token: str) -> ImportDraft | None:
    """For a token from a query string, which may be anything or long gone."""
    try:
        return get_draft(user=user, token=UUID(token))
    except (ValueError, NotFound):
        return None
