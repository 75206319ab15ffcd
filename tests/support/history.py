"""The history of an app's sets and runs: filling it, clearing it out, and bringing a set back."""

import copy
import uuid
from datetime import UTC, datetime, timedelta

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from evals.store.models import StoredRun
from evals.store.retention import batches
from tests.support.forms import hidden_fields

LONG_AGO = datetime.now(UTC) - timedelta(days=100)
CUTOFF = datetime.now(UTC) - timedelta(days=50)


def clear_out(runs_before=CUTOFF, conversations_before=None):

    list(batches(runs_before, conversations_before))


def newest(builder):
    return builder.app.set_changes.first().number


def bring_back(builder, number, **fields):
    page = builder.get(f"evals/history/{number}/")
    return builder.post(f"evals/history/{number}/bring-back/", hidden_fields(page) | fields)


def fill_history(app, runs):
    """Spreads copies of the app's first run, with results and charges, over all of its sets, which must be alike."""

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

    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(user)
    client.get(path)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)
