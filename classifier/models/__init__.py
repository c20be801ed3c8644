# ruff: noqa: F401
from classifier.models.accounts import Installation, Invitation, Membership, Revocation, Role, Token
from classifier.models.changes import Change
from classifier.models.datasets import Category, Dataset, Feature, Label
from classifier.models.jobs import Job
from classifier.models.quality import Doubt, Evaluation, KeptSample, Tuning
from classifier.models.samples import Batch, Sample
from classifier.models.submissions import Submission
