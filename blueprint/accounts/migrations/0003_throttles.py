from django.db import migrations

_CACHE_TABLE = """
create table accounts_throttle (cache_key varchar(255) primary key, value text not null, expires timestamptz not null);
create index on accounts_throttle (expires)
"""
_FOUNDERS = """
update accounts_workspace as it
set founder_id = (select min(user_id) from accounts_membership where workspace_id = it.id)
where founder_id is null
"""


class Migration(migrations.Migration):
    dependencies = [("accounts", "0002_teams")]

    operations = [
        migrations.RunSQL(_CACHE_TABLE, "drop table accounts_throttle"),
        migrations.RunSQL(_FOUNDERS, migrations.RunSQL.noop),
    ]
