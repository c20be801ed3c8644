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


BATCH = "/api/v1/datasets/movies/classify-batch/"
FRUIT = "/api/v1/datasets/fruit/"


def test_show_lists_samples_that_do_not_vote(api, movies):
    neighbours = api().post(MOVIE, {"values": [18, 90], "show": 100}).json()["neighbours"]

    assert [each["vote"] > 0 for each in neighbours] == [True] * 3 + [False] * 3
    assert round(neighbours[-1]["distance"], 3) == 118.929


def test_a_setting_in_the_request_holds_for_that_call_alone(api, movies):
    once = api().post(MOVIE, {"values": [18, 90], "k": 1, "metric": "manhattan"}).json()
    after = api().post(MOVIE, {"values": [18, 90]}).json()

    assert [each["distance"] for each in once["neighbours"]] == [16 + 10, 17 + 9]
    assert after["settings"] == {
        "k": 3,
        "metric": "euclidean",
        "scaling": "none",
        "vote": "uniform",
        "balanced": False,
    }


def test_feature_names_and_numbers_may_be_typed_loosely(api, movies):
    answer = api().post(MOVIE, {"values": {"KISSES ": " 90", "Fights": "1.8e1"}}).json()

    assert round(answer["neighbours"][0]["distance"], 3) == 18.868


def test_a_batch_keeps_its_order_and_puts_errors_in_place(api, movies):
    items = [[18, 90], ["many", 1], {"fights": 100}, {}, *[[100, 3]] * 96]
    results = api().post(BATCH, {"items": items}).json()["results"]

    assert [each.get("label") for each in results] == ["Romance", None, "Action", None, *["Action"] * 96]
    assert list(results[1]["error"]["fields"]) == ["fights"]
    assert "no value" in results[3]["error"]["message"]
    assert "neighbours" not in results[0]


def test_a_batch_answers_as_single_items_do(api, penguins):
    items = [
        {"bill_length_mm": 35 + step, "island": "Dream", "body_mass_g": 3000 + 90 * step}
        for step in range(30)
    ]
    url = "/api/v1/datasets/penguins/classify"
    batch = api().post(f"{url}-batch/", {"items": items, "show": 7}).json()["results"]

    assert batch == [api().post(f"{url}/", {"values": item, "show": 7}).json() for item in items]


@pytest.mark.parametrize(
    ("metric", "shares"), [("euclidean", [256 / 356, 100 / 356]), ("manhattan", [16 / 26, 10 / 26])]
)
def test_explain_gives_each_features_part_largest_first(api, movies, metric, shares):
    answer = api().post(MOVIE, {"values": [18, 90], "explain": True, "metric": metric}).json()
    (dudes,) = [each for each in answer["neighbours"] if each["values"]["fights"] == 2]

    assert [(part["feature"], part["gap"]) for part in dudes["parts"]] == [("fights", 16), ("kisses", 10)]
    assert [part["share"] for part in dudes["parts"]] == pytest.approx(shares)
    assert answer["tie_rule"] is None


def test_explain_names_the_rule_that_settled_a_tie(api, movies):
    answer = api().post(MOVIE, {"values": [18, 90], "k": 6, "explain": True}).json()

    assert (answer["label"], answer["tie"], answer["tie_rule"]["code"]) == ("Romance", True, "nearest_voter")


def test_a_value_whose_samples_are_gone_is_unseen(api, fruit, owner):
    client = api(owner)
    green = client.get(f"{FRUIT}samples/").json()["results"][1]
    client.delete(f"{FRUIT}samples/{green['id']}/")
    notes = client.post(f"{FRUIT}classify/", {"values": [150, "Green"]}).json()["notes"]

    assert notes[0] == {
        "code": "unseen_value",
        "message": "No sample has “Green” for “colour”, so the item differs from all of them there.",
    }


def test_neighbours_extra_text_counts_toward_the_limit_on_a_reply(api, owner, fruit, limit):
    client, body = api(owner), {"items": [[150, "red"]] * 10, "show": 1}
    limit(reply_values=1000)
    assert client.post("/api/v1/datasets/fruit/classify-batch/", body).status_code == 200

    apple = fruit.samples.order_by("pk").first()
    client.patch(f"/api/v1/datasets/fruit/samples/{apple.pk}/", {"extra": {"note": "x" * 10_000}})

    assert client.post("/api/v1/datasets/fruit/classify-batch/", body).status_code == 413


@pytest.mark.parametrize("options", [{}, {"k": 2}, {"vote": "distance"}, {"same": ["colour"], "k": 1}])
def test_each_answer_of_a_batch_is_the_one_that_its_item_gets_alone(api, owner, fruit, options):
    client, route = api(owner), "/api/v1/datasets/fruit/classify"
    items = [
        [size, colour] for size in (None, 0, 5, 7, 120, 150, 155, 1e4) for colour in ("red", "yellow", None)
    ]
    results = client.post(f"{route}-batch/", {"items": items, **options}).json()["results"]

    for item, result in zip(items, results, strict=True):
        alone = client.post(f"{route}/", {"values": item, **options}).json()
        alone.pop("neighbours", None)
        assert result == alone


@pytest.mark.parametrize("odd", [None, 0, 1, True, False, "12", " ?", "many", 2**63, 1e101, [1], {"a": 1}])
@pytest.mark.parametrize(("slug", "place"), [("movies", 0), ("fruit", 0), ("fruit", 1)])
@pytest.mark.parametrize("named", [False, True])
def test_one_odd_value_among_many_items_is_read_as_it_is_alone(
    api, owner, movies, fruit, odd, slug, place, named
):
    client, route = api(owner), f"/api/v1/datasets/{slug}/classify"
    names, usual = (
        (["fights", "kisses"], [18, 1]) if slug == "movies" else (["grams", "colour"], [150, "red"])
    )
    rows = [usual, [odd, usual[1]] if place == 0 else [usual[0], odd], [usual[0]], [*usual, 3]]
    items = [dict(reversed([*zip([*names, "size"], row, strict=False)])) if named else row for row in rows]

    for item in items[1:]:
        results = client.post(f"{route}-batch/", {"items": [items[0]] * 11 + [item]}).json()["results"]
        alone = client.post(f"{route}/", {"values": item}).json()
        alone.pop("neighbours", None)
        assert results[-1] == alone
        assert results[0] == results[10] and "label" in results[0]
        if odd is True and place == 0 and item is items[1]:
            assert "is not a number" in alone["error"]["message"]
