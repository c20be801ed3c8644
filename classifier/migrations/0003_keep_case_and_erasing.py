from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("classifier", "0002_feature_options"),
    ]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="k_follows_size",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="dataset",
            name="label_keep_case",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="dataset",
            name="needs_erasing",
            field=models.BooleanField(db_default=True, default=True),
        ),
        migrations.AddField(
            model_name="label",
            name="revision",
            field=models.PositiveBigIntegerField(db_default=0, default=0),
        ),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(fields=["dataset", "revision"], name="labels_by_revision"),
        ),
    ]
