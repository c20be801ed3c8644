from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("classifier", "0007_scores"),
    ]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="label_kind",
            field=models.CharField(
                choices=[("category", "category"), ("number", "number")],
                db_default="category",
                default="category",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="feature",
            name="moved_to",
            field=models.PositiveIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="sample",
            name="number",
            field=models.FloatField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="sample",
            name="texts_json",
            field=models.TextField(blank=True, null=True),
        ),
    ]
