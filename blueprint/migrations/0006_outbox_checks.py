from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("blueprint", "0005_version_fit"), ("delivery", "0003_row_queue")]

    operations = [migrations.RemoveField("livedatabase", "outbox_written_at")]
