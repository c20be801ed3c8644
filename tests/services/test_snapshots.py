import shutil
from pathlib import Path

import pytest
from django.db import transaction

from classifier.services.access import OPERATOR
from classifier.services.answering import answers
from classifier.services.answering.answers import AnswerOptions, classify_item
from classifier.services.arrays import cache_files, loading, snapshots
from classifier.services.recent import Recent
from classifier.services.store.samples import add_samples, update_sample


def nearest(dataset):
    answer = classify_item(dataset=dataset, values=[18, 90], options=AnswerOptions(k=1))
    return answer.neighbours[0].name, answer.label, answer.revision


def add(dataset, name):
    add_samples(
        user=OPERATOR, dataset=dataset, samples=[{"name": name, "label": "Drama", "values": [18, 90]}]
    )


@pytest.fixture
def loads(monkeypatch):
    """The revisions at which all samples were read from the database."""
    seen = []

    def load_samples(schema):
        seen.append(schema.revision)
        return loading.load_samples(schema)

    monkeypatch.setattr(snapshots, "load_samples", load_samples)
    return seen


@pytest.fixture
def restart(monkeypatch):
    return lambda: monkeypatch.setattr(snapshots, "_held", Recent(share=1))


def test_an_edit_shows_at_once_and_a_restart_is_warm(movies, loads, restart):
    nearest(movies)
    add(movies, "New")
    assert nearest(movies) == ("New", "Drama", 3)
    restart()

    assert nearest(movies) == ("New", "Drama", 3)
    assert loads == [2]


def test_an_answer_takes_one_query(movies, django_assert_num_queries):
    nearest(movies)

    with django_assert_num_queries(1):
        nearest(movies)


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize(
    "damage",
    [
        lambda path: shutil.rmtree(path.parent),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-64]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"\x59\x40", b"\x79\x40")),
    ],
    ids=["deleted", "emptied", "cut short", "100 made 400"],
)
def test_a_damaged_cache_changes_no_answer(movies, settings, restart, damage, restarted):
    before = nearest(movies)
    (path,) = settings.CACHE_DIR.glob("samples/*.knn")
    damage(path)
    if restarted:
        restart()

    assert nearest(movies) == before


@pytest.mark.parametrize("restarted", [False, True])
def test_a_restored_database_never_meets_another_historys_cache(movies, restart, restarted):
    with transaction.atomic():
        add(movies, "Lost in the restore")
        assert nearest(movies) == ("Lost in the restore", "Drama", 3)
        transaction.set_rollback(True)
    add_samples(user=OPERATOR, dataset=movies, samples=[{"label": "Action", "values": [90, 1]}])
    if restarted:
        restart()

    assert nearest(movies) == ("He's Not Really into Dudes", "Romance", 3)


def test_an_edit_during_an_answer_does_not_mix_revisions(movies, monkeypatch):
    dudes, read = movies.samples.get(name__contains="Dudes").pk, answers.sample_columns

    def edit_then_read(*query):
        monkeypatch.setattr(answers, "sample_columns", read)
        update_sample(
            user=OPERATOR, dataset=movies, sample_id=dudes, data={"name": "Renamed", "label": "Comedy"}
        )
        return read(*query)

    monkeypatch.setattr(answers, "sample_columns", edit_then_read)

    assert nearest(movies) == ("Renamed", "Comedy", 3)


def test_the_disk_cache_is_bounded(movies, penguins, settings, limit):
    limit(disk_cache_bytes=1)
    snapshots.current(movies)
    snapshots.current(penguins)

    assert [path.name.split("-")[0] for path in settings.CACHE_DIR.glob("samples/*.knn")] == [
        str(penguins.pk)
    ]
    assert nearest(movies)[1] == "Romance"


def test_the_memory_cache_drops_the_least_recently_used(limit):
    limit(memory_cache_bytes=25)
    recent = Recent(share=1)
    recent.put("first", 1, 10)
    recent.put("second", 2, 10)
    recent.get("first")
    recent.put("third", 3, 10)

    assert [recent.get(key) for key in ("first", "second", "third")] == [1, None, 3]


def test_answers_go_on_where_the_cache_folder_cannot_be_made(movies, settings):
    settings.CACHE_DIR.write_text("in the way")
    assert nearest(movies)[1] == "Romance"
    assert len(snapshots.indexed(movies).samples) == 6
    cache_files.erase_orphans()


@pytest.mark.parametrize(
    ("module", "step"),
    [
        (Path, "mkdir"),
        (Path, "glob"),
        (Path, "replace"),
        (cache_files.store, "save"),
        (cache_files.store, "load"),
    ],
)
@pytest.mark.parametrize("when", ["before", "after"])
def test_deleting_the_cache_at_any_step_fails_nothing(movies, settings, monkeypatch, module, step, when):
    original = getattr(module, step)

    def interrupted(*args, **options):
        if when == "before":
            shutil.rmtree(settings.CACHE_DIR, ignore_errors=True)
        result = original(*args, **options)
        shutil.rmtree(settings.CACHE_DIR, ignore_errors=True)
        return result

    monkeypatch.setattr(module, step, interrupted)

    assert nearest(movies)[1] == "Romance"
    cache_files.erase_orphans()
