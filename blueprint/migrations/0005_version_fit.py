from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("blueprint", "0004_renames")]

    operations = [
        migrations.AddField(
            model_name="version",
            name="fit_json",
            field=models.JSONField(help_text="What `blueprint.fit` found. Null until it has looked.", null=True),
        ),
    ]
