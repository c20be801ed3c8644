import pytest

MOVIE = "/api/v1/datasets/movies/classify/"


def test_the_unknown_movie_is_a_romance(api, movies):
    answer = api().post(MOVIE, {"values": {"fights": 18, "kisses": 90}}).json()

    assert (answer["label"], answer["tie"], answer["voter_count"]) == ("Romance", False, 3)
    assert answer["votes"] == [{"label": "Romance", "share": 1.0}]
    assert [round(each["distance"], 3) for each in answer["neighbours"]] == [18.868, 19.235, 20.518]
    assert answer["neighbours"][0]["name"] == "He's Not Really into Dudes"
    assert answer["neighbours"][0]["values"] == {"fights": 2, "kisses": 100}
    assert answer["neighbours"][0]["vote"] == pytest.approx(1 / 3)
    assert answer["revision"] == movies.revision
