"""Numbers for an app's runs and its changes to sets. None is given twice, whatever is deleted. Take the app's lock."""

from django.db.models import Max

from blueprint.store.models import App
from evals.store.models import LastNumbers


def next_run_number(app: App) -> int:
    last, _ = LastNumbers.objects.get_or_create(app=app)
    last.run = max(last.run, app.runs.aggregate(highest=Max("number"))["highest"] or 0) + 1
    last.save(update_fields=["run"])
    return last.run


def next_change_number(app: App) -> int:
    last, _ = LastNumbers.objects.get_or_create(app=app)
    last.set_change += 1
    last.save(update_fields=["set_change"])
    return last.set_change
