from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def copy_user_names(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    database = schema_editor.connection.alias
    users = apps.get_model(settings.AUTH_USER_MODEL).objects.filter(pk=models.OuterRef("user_id"))
    changes = apps.get_model("classifier", "Change").objects.using(database).exclude(user=None)
    changes.update(user_name=models.Subquery(users.values("username")))


class Migration(migrations.Migration):
    dependencies = [
        ("classifier", "0004_token_use_and_revocations"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("time", models.DateTimeField(db_index=True)),
                ("outcome", models.BinaryField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name="change",
            name="user_name",
            field=models.CharField(blank=True, db_default="", max_length=150),
        ),
        migrations.AddIndex(
            model_name="change",
            index=models.Index(
                condition=models.Q(("state", "undone"), ("undo_bytes__gt", 0)),
                fields=["dataset", "revision"],
                name="redoable_changes",
            ),
        ),
        migrations.RunPython(copy_user_names, migrations.RunPython.noop),
    ]
