"""The revisions that are already stored become each set's history. Who made them, and how, was not recorded."""

from django.db import migrations

CHANGES = """
insert into evals_setchange (app_id, number, stored_set_id, before_id, after_id, means, summary, is_loss, created_at)
select app_id, row_number() over (partition by app_id order by id), stored_set_id, before_id, id, '',
       jsonb_build_array(case when before_id is null then 'The set is added.' else 'The set is changed.' end),
       before_id is not null, created_at
from (
    select revision.id, revision.app_id, revision.created_at, stored.id as stored_set_id,
           lag(revision.id) over (partition by stored.id order by revision.id) as before_id
    from evals_setrevision revision join evals_storedset stored using (app_id, slug)
) revisions
"""
NUMBERS = """
insert into evals_lastnumbers (app_id, run, set_change)
select app.id,
       (select coalesce(max(number), 0) from evals_storedrun where app_id = app.id),
       (select coalesce(max(number), 0) from evals_setchange where app_id = app.id)
from blueprint_app app
"""


class Migration(migrations.Migration):
    dependencies = [("evals", "0007_set_history")]

    operations = [migrations.RunSQL([CHANGES, NUMBERS], migrations.RunSQL.noop)]
