from typing import Any

from django.db import migrations, models


def move_formulas(apps: Any, schema_editor: Any) -> None:
    """Pages read a tuning's choices, and should not have to read its scores with them."""
    for tuning in apps.get_model("classifier", "Tuning").objects.iterator(10):
        if formulas := tuning.choices.pop("formulas", None):
            tuning.formulas = "\n".join(formulas)
            tuning.save(update_fields=["choices", "formulas"])


class Migration(migrations.Migration):
    dependencies = [("classifier", "0008_texts_and_numbers")]

    operations = [
        migrations.AddField("doubt", "number", models.FloatField(null=True)),
        migrations.AddField("doubt", "suggested_number", models.FloatField(null=True)),
        migrations.AddField("keptsample", "number", models.FloatField(null=True)),
        migrations.AddField("tuning", "formulas", models.TextField(db_default="", default="")),
        migrations.RunPython(move_formulas),
    ]
