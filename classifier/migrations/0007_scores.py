import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("classifier", "0006_related_rows"),
    ]

    operations = [
        migrations.CreateModel(
            name="Formula",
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
                ("scores", models.TextField(blank=True)),
            ],
        ),
        migrations.AddField(
            model_name="dataset",
            name="use_scores",
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.AddField(
            model_name="dataset",
            name="scores_stamp",
            field=models.CharField(blank=True, db_default="", max_length=16),
        ),
    ]
