import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from classifier.models import Dataset, Job, Sample
from classifier.services.files import previews
from classifier.services.quality.split_choice import SplitColumns, chosen_columns
from classifier.templatetags.pages import naming_fields
from tests.tables.doors import import_file, upload
from tests.tables.reading import workbook

TABLE = "id,grams,colour,fruit\n7,150,red,apple\n3,170,green,apple\n9,120,yellow,banana\n"


@pytest.fixture(autouse=True)
def signed_in(client, owner):
    client.force_login(owner)


class Preview:
    """The preview page, sent back as a browser with no JavaScript would."""

    def __init__(self, client, path="/import/", **source):
        self.client = client
        self.page = client.post(path, source or {"file": upload(TABLE)}, follow=True)
        self.url = self.page.request["PATH_INFO"]

    @property
    def roles(self):
        return [column.role for column in self.page.context["preview"].columns]

    def press(self, action, **changes):
        context = self.page.context
        label = self.roles.index("label") + 1 if "label" in self.roles else ""
        shown = context["draft"].choices | {"columns": context["fingerprint"], "label": label}
        if not self.roles:
            shown = {name: value for name, value in shown.items() if name in context["form"].fields}
        self.page = self.client.post(self.url, shown | changes | {"action": action}, follow=True)
        return self.page


def test_choose_the_file_confirm_the_label_done(client, settings):
    preview = Preview(client)
    assert preview.roles == ["extra", "numeric", "nominal", "label"]
    assert "An id, by its name" in preview.page.text
    assert not Dataset.every.exists()
    assert "Samples added" in preview.press("import").text
    assert (Dataset.objects.get().label_name, Sample.objects.count()) == ("fruit", 3)
    assert not list(settings.UPLOAD_DIR.glob("previews/*"))


def test_pasted_cells(client):
    assert Preview(client, cells=TABLE.replace(",", "\t")).roles == ["extra", "numeric", "nominal", "label"]
    assert "Choose a file, or paste" in client.post("/import/", {}).text


def test_many_columns_at_once_in_a_wide_table(client):
    rows = [[f"p{at}" for at in range(1100)], ["1"] * 1100, ["2"] * 1100]
    preview = Preview(client, file=upload("\n".join(map(",".join, rows))))
    untouched = {f"role-{position}": "" for position in range(1, 1100)}
    preview.press("preview", **untouched, many_columns="3 - 1098", pick=["1"], many_role="ignored")
    assert preview.roles == ["ignored", "numeric", *["ignored"] * 1096, "numeric", "label"]
    assert "is not a column’s number" in preview.press("preview", many_columns="x", many_role="extra").text
    preview.press("import", **{"role-2": "nominal"})
    assert list(Dataset.objects.get().features.values_list("name", "kind")) == [
        ("p1", "nominal"),
        ("p1098", "numeric"),
    ]


def test_a_very_wide_table_lists_the_columns_that_stand_out(client, monkeypatch):
    monkeypatch.setattr(previews, "LISTED_COLUMNS", 6)
    rows = [
        [f"g{at}" for at in range(1, 31)],
        *([f"{row}.5"] * 14 + ["red"] + ["1"] * 15 for row in range(3)),
    ]
    preview = Preview(client, file=upload("\n".join(map(",".join, rows))))
    preview.press("preview", label="20")
    assert [column.position for column, _ in preview.page.context["columns"]] == [1, 2, 15, 20, 29, 30]
    assert "6 of the 30 columns are listed" in preview.page.text
    preview.press("preview", many_columns="3-12", many_role="ignored")
    sent = {"columns": preview.page.context["fingerprint"], "label": "20", "role-3": "", "action": "import"}
    client.post(preview.url, sent)
    assert list(Dataset.objects.get().features.values_list("name", flat=True))[:4] == [
        "g1",
        "g2",
        "g3",
        "g13",
    ]


@pytest.mark.parametrize("grams", ["", "150"])
def test_the_preview_asks_for_the_order_in_dates(client, grams):
    preview = Preview(client, file=upload(f"day,g,type\n01/02/2024,{grams},apple\n03/04/2024,{grams},pear\n"))
    assert preview.page.text.count("Say which order the dates have") == 1
    assert '<select name="date_order"' not in preview.page.text
    assert "Samples added" in preview.press("import", date_order="dmy").text
    assert Dataset.objects.get().features.get(name="day").options == {"order": "dmy"}


def test_the_preview_says_what_the_label_is_and_offers_the_other(client):
    rows = "".join(f"{40 + n * n % 17},{90_000 + n * n * 137}\n" for n in range(20))
    preview = Preview(client, file=upload(f"area,price\n{rows}"))
    assert "Automatic: a number" in preview.page.text
    assert "a number will be predicted" in preview.page.text
    preview.press("import", label_kind="category")
    assert Dataset.objects.get().label_kind == "category"


def test_roles_are_not_carried_over_to_other_columns(client):
    preview = Preview(client, file=upload("a;b,c,d\n1;2,3,x\n4;5,6,y\n"))
    preview.press("preview", delimiter="comma")
    assert "other columns" in preview.press("import", delimiter="semicolon", **{"role-1": "ignored"}).text
    assert preview.roles[0] != "ignored"
    assert not Job.objects.exists()


def test_a_problem_shows_in_the_preview_and_a_failed_import_keeps_the_file(client):
    preview = Preview(client, file=upload(TABLE + "4,12O,red,apple\n"))
    assert "Line 5, column “grams”" in preview.page.text
    assert f'href="{preview.url}"' in preview.press("import", name="Kept").text
    preview.page = client.get(preview.url)
    preview.press("import", skip_bad_rows="on")
    assert (Dataset.objects.get().name, Sample.objects.count()) == ("Kept", 3)


def test_a_page_points_to_its_own_fields_and_not_to_the_options_of_the_api():
    said = naming_fields("A (option: first_line). B (option: blank). C (options: numeric, nominal).")
    assert said == "A (see “First line”). B (see “Also blank”). C (see “Role”)."


def test_an_unreadable_file_offers_the_reading_options(client):
    preview = Preview(client, file=SimpleUploadedFile("a.csv", b"x,kind\n1,\xe9\n2,b\n"))
    assert "cannot be read as" in preview.press("preview", encoding="utf-8").text
    assert preview.page.context["open_reading"]


def test_what_would_change_is_shown_before_anything_is_stored(client, fruit):
    preview = Preview(client, "/datasets/fruit/import/", cells="grams,colour,label\n5,purple,plum\n")
    report = preview.press("import", mode="replace")
    assert all(
        text in report.text for text in ("New labels: “plum”", "replaces the dataset&#x27;s 4 samples")
    )
    assert Sample.objects.count() == 4
    client.post(preview.url, {"action": "confirm", "choices": "stale"})
    assert Sample.objects.count() == 4
    client.post(preview.url, {"action": "confirm", "choices": report.context["job"].options["choices"]})
    assert Sample.objects.get().label.text == "plum"


def test_a_draft_is_its_uploaders_alone(client, outsider):
    url = Preview(client).url
    client.force_login(outsider)
    assert client.get(url).status_code == 404


def test_users_text_stays_text(client):
    preview = Preview(client, file=upload("<b>id,x,kind\n<b>1,5,<b>a\n<b>2,3,<B>A\n", name="<b>.csv"))
    assert "<b>" not in (preview.page.text + preview.press("import").text).lower()


def test_classifying_a_file(client, fruit):
    page = client.post("/datasets/fruit/classify-file/", {"cells": "colour\tgrams\nred\t151\n"}, follow=True)
    download = client.get(f"/jobs/{page.context['job'].pk}/download/")
    assert download["Content-Disposition"] == 'attachment; filename="Pasted cells-classified.csv"'
    assert download.getvalue().splitlines()[1].startswith(b"red,151,apple,1,0,")


def test_a_text_of_very_many_ranges_is_refused(client):
    assert (
        "at most 2,000"
        in Preview(client).press("preview", many_columns="1-9999 " * 500, many_role="extra").text
    )


def test_a_corrected_file_keeps_the_choices_by_heading(client, settings):
    preview = Preview(client, file=upload(TABLE + "4,12O,red,apple\n"))
    page = preview.press("correct", name="Kept", label="3", **{"role-1": "key", "role-4": "extra"})
    moved = "fruit,colour,grams,id\napple,red,150,7\napple,green,170,3\nbanana,yellow,120,9\n"
    corrected = Preview(client, page.redirect_chain[-1][0], file=upload(moved))
    assert corrected.roles == ["extra", "label", "numeric", "key"]
    corrected.press("import")
    assert Dataset.objects.get().name == "Kept"
    assert not list(settings.UPLOAD_DIR.glob("previews/*"))


def test_a_mistyped_sheet_lists_the_sheets_and_loses_no_choice(client):
    rows = [line.split(",") for line in TABLE.splitlines()]
    preview = Preview(client, file=upload(workbook(rows, [["notes"]])))
    page = preview.press("preview", sheet="Shet1", label="3", **{"role-1": "key"})
    assert "has no sheet “Shet1”" in page.text
    assert '<option value="Sheet2">' in page.text
    preview.press("preview", sheet="Sheet1")
    assert preview.roles == ["key", "numeric", "label", "nominal"]


@pytest.mark.parametrize(("answer", "count"), [("1", 4), ("add", 7)])
def test_the_preview_asks_whether_repeated_ids_update_or_add(client, answer, count):
    Preview(client).press("import")
    preview = Preview(client, "/datasets/table/import/", file=upload(TABLE + "5,99,red,plum\n"))
    assert "Update or add?" in preview.page.text
    assert "Say whether the rows" in preview.press("check").text
    report = preview.press("check", repeats=answer)
    client.post(preview.url, {"action": "confirm", "choices": report.context["job"].options["choices"]})
    assert Sample.objects.count() == count


def test_a_renamed_column_is_offered_for_its_feature(client, fruit):
    preview = Preview(client, "/datasets/fruit/import/", cells="mass,colour,label\n5,red,plum\n")
    assert '<option value="mass=grams">' in preview.page.text
    assert (
        '<option value="mass=grams" selected>' in preview.press("preview", **{"match-1": "mass=grams"}).text
    )
    assert preview.roles == ["numeric", "nominal", "label"]


def test_an_exported_workbook_is_imported_with_its_settings(client, movies):
    exported = client.get("/datasets/movies/export/?type=xlsx").getvalue()
    copy = Preview(client, file=upload(exported)).press("import").context["dataset"]
    assert (copy.name, copy.settings, copy.sample_count) == (movies.name, movies.settings, 6)


def test_a_failed_classifying_keeps_the_file_and_the_choices(client, fruit, settings):
    sent = {"file": upload(workbook([["mass", "colour"], [151, "red"]]), "a.xlsx"), "rank_by": "apple"}
    back = client.post("/datasets/fruit/classify-file/", sent, follow=True).context["job"].options["back"]
    page = client.get(back).text
    assert all(
        part in page for part in ('"apple" selected', '"mass=grams"', "“a.xlsx” is used again", '"Sheet1"')
    )
    job = client.post(back, {"match-1": "mass=grams"}, follow=True).context["job"]
    assert (job.result["labels"], job.result["file_name"]) == ({"apple": 1}, "a-classified.xlsx")
    assert not list(settings.UPLOAD_DIR.glob("previews/*"))


def test_replacing_is_not_confirmed_once_the_samples_have_changed(client, api, owner, fruit):
    preview = Preview(client, "/datasets/fruit/import/", cells="grams,colour,label\n5,purple,plum\n")
    checked = preview.press("check", mode="replace").context["job"].options["choices"]
    api(owner).post("/api/v1/datasets/fruit/samples/", {"values": [1, "red"], "label": "cherry"})
    client.post(preview.url, {"action": "confirm", "choices": checked})
    assert Sample.objects.count() == 5


def test_k_follows_the_size_of_a_dataset_from_the_pages_only(client, api, owner):
    from_page = Preview(client).press("import", tune="").context["dataset"]
    from_api = Dataset.objects.get(slug=import_file(api(owner), TABLE, label="fruit")["dataset"])
    assert (from_page.k, from_api.k) == (1, 5)


def test_the_group_and_time_columns_are_set_and_cleared_in_the_preview(client):
    preview = Preview(client)
    assert '<option value="3" selected>colour' in preview.press("preview", group="3", time="none").text
    assert preview.roles[2] == "extra"
    dataset = preview.press("import", tune="").context["dataset"]
    assert chosen_columns(dataset) == SplitColumns("colour", "")
    later = Preview(client, "/datasets/table/import/")
    checked = later.press("check", group="auto", repeats="add").context["job"].options["choices"]
    client.post(later.url, {"action": "confirm", "choices": checked})
    assert chosen_columns(dataset) == SplitColumns(None, "")
