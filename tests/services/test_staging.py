import numpy as np

from classifier.models import Dataset, Sample
from classifier.services.store.samples import add_samples
from classifier.services.store.staging import SampleTable, staging


def test_a_key_added_to_an_empty_dataset_while_a_file_is_read_is_updated(owner, make_dataset):
    dataset = make_dataset({"x": "numeric"})
    as_the_job_saw_it = Dataset.objects.get()
    add_samples(user=owner, dataset=dataset, samples=[{"key": "k", "label": "old", "values": [1]}])
    table = SampleTable(list(dataset.features.all()), np.ones((1, 1)), {}, np.array([0]), ["new"], keys=["k"])

    with staging(user=owner, dataset=as_the_job_saw_it, table=table) as staged, staged.showing("a table"):
        pass

    assert list(Sample.objects.values_list("key", "label__text")) == [("k", "new")]
