"""The admin panel: the curator's tool, for everyone who edits a dataset."""

from django.contrib.auth.models import User

from classifier.admin.datasets import DatasetAdmin
from classifier.admin.labels import LabelAdmin
from classifier.admin.panel import Panel
from classifier.admin.samples import SampleAdmin
from classifier.admin.users import UserAdmin
from classifier.models import Dataset, Label, Sample

site = Panel(name="admin")
site.register(Dataset, DatasetAdmin)
site.register(Sample, SampleAdmin)
site.register(Label, LabelAdmin)
site.register(User, UserAdmin)
