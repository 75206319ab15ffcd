from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("blueprint", "0002_live_data")]

    operations = [
        migrations.AddField(
            model_name="app",
            name="closed_uses_json",
            field=models.JSONField(default=list, help_text="Of the published version."),
        ),
        # The databases that are already there have format 1.
        migrations.AddField(
            model_name="livedatabase", name="format_version", field=models.PositiveSmallIntegerField(default=1)
        ),
        migrations.AlterField(
            model_name="livedatabase", name="format_version", field=models.PositiveSmallIntegerField(default=2)
        ),
    ]
