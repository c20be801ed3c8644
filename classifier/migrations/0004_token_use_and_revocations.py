from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("classifier", "0003_keep_case_and_erasing"), ("axes", "0010_accessattemptexpiration")]

    operations = [
        migrations.AddField(model_name="token", name="last_used", field=models.DateTimeField(null=True)),
        migrations.CreateModel(
            name="Revocation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
            ],
        ),
        # These hold names as they were typed, and some of them are passwords.
        migrations.RunSQL("DELETE FROM axes_accessattempt", migrations.RunSQL.noop),
    ]
