"""A long history of runs, made by copying a real one."""

import copy
import uuid


def fill_history(app, runs):
    """Spreads copies of the app's first run, with results and charges, over all of its sets, which must be alike."""
    from django.db import connection

    from evals.store.models import StoredRun

    first, sets, last = app.runs.get(number=1), list(app.eval_sets.all()), app.runs.first().number

    def another(index):
        run, stored = copy.copy(first), sets[index % len(sets)]
        run.pk, run.number = uuid.uuid4(), last + 1 + index
        run.stored_set_id, run.revision_id = stored.pk, stored.revision_id
        return run

    StoredRun.objects.bulk_create(map(another, range(runs)), batch_size=2_000)
    columns = "position, number, status, reason, note, unconfirmed, original_status, usage_json, trial_json"
    with connection.cursor() as cursor:
        cursor.execute(
            f"insert into evals_storedtrial (run_id, {columns}) select runs.id, results.*"
            f" from evals_storedrun runs, (select {columns} from evals_storedtrial where run_id = %s) results"
            " where runs.app_id = %s and runs.number > %s",
            [first.pk, app.pk, last],
        )
        charged = "month_id, app, activity, purpose, charge.model, is_operators, credits, input_tokens, output_tokens"
        cursor.execute(
            f"insert into credits_charge (id, work, subject, held_by, {charged.replace('charge.', '')})"
            f" select gen_random_uuid(), runs.id, sets.slug, '', {charged} from credits_charge charge,"
            " evals_storedrun runs join evals_storedset sets on sets.id = runs.stored_set_id"
            " where charge.work = %s and runs.app_id = %s and runs.number > %s",
            [first.pk, app.pk, last],
        )


def queries_for(user, path):
    """Of a second visit, in this process."""
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(user)
    client.get(path)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)
