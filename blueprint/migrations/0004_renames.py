from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("blueprint", "0003_row_security")]

    operations = [
        migrations.AddField(
            model_name="version",
            name="names_json",
            field=models.JSONField(db_default={}, default=dict, help_text="The renames up to it."),
        ),
    ]
