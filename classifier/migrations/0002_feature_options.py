from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("classifier", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="feature",
            name="options",
            field=models.JSONField(db_default={}, default=dict),
        ),
        migrations.AlterField(
            model_name="feature",
            name="kind",
            field=models.CharField(default="numeric", max_length=10),
        ),
    ]
