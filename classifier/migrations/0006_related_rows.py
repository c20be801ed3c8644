from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def note_kept_values(apps: Any, schema_editor: Any) -> None:
    values = apps.get_model("classifier", "Sample")._base_manager.filter(pk=models.OuterRef("sample_id"))
    kept = apps.get_model("classifier", "KeptSample").objects.filter(models.Exists(values))
    kept.update(packed=models.Subquery(values.values("packed")))


class Migration(migrations.Migration):
    dependencies = [
        ("classifier", "0005_submissions_and_redo"),
    ]

    operations = [
        migrations.CreateModel(
            name="SplitChoice",
            fields=[
                (
                    "dataset",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="classifier.dataset",
                    ),
                ),
                ("group", models.JSONField(null=True)),
                ("time", models.JSONField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="keptsample",
            name="packed",
            field=models.BinaryField(default=b""),
        ),
        migrations.RunPython(note_kept_values, migrations.RunPython.noop),
    ]
