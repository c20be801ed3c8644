from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("classifier", "0009_number_doubts"),
    ]

    operations = [
        migrations.AlterField(
            model_name="dataset",
            name="metric",
            field=models.CharField(
                choices=[
                    ("euclidean", "euclidean"),
                    ("manhattan", "manhattan"),
                    ("chebyshev", "chebyshev"),
                    ("cosine", "cosine"),
                ],
                default="euclidean",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="dataset",
            name="vote",
            field=models.CharField(
                choices=[("uniform", "uniform"), ("distance", "distance"), ("steep", "steep")],
                default="uniform",
                max_length=10,
            ),
        ),
    ]
