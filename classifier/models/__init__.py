from classifier.models.accounts import Membership, Role, Token
from classifier.models.changes import Change
from classifier.models.datasets import Category, Dataset, Feature, Label
from classifier.models.jobs import Job
from classifier.models.samples import Batch, Sample

__all__ = [
    "Batch",
    "Category",
    "Change",
    "Dataset",
    "Feature",
    "Job",
    "Label",
    "Membership",
    "Role",
    "Sample",
    "Token",
]
