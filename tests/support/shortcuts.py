"""Most tests push the same few apps. What a throwaway database showed of one is remembered for the next workspace.

Each distinct app is still checked and proved on real Postgres, and a failure is never remembered.
"""

import re
from contextlib import contextmanager
from types import SimpleNamespace

_revokes_by_digest = {}


def key_for_any_app(key, prefix, version):
    """For the site's cache of whether code fits its tables, which is otherwise kept apart for each app."""
    return re.sub(r"^fit:\d+:", "fit:", key)


def proving_once(throwaway):
    """Wraps the throwaway database on which publishing proves a version's migrations."""

    @contextmanager
    def prove(app, blueprint):
        if blueprint.digest not in _revokes_by_digest:
            with throwaway(app, blueprint) as running:
                _revokes_by_digest[blueprint.digest] = running.revokes()
        yield SimpleNamespace(revokes=lambda: _revokes_by_digest[blueprint.digest])

    return prove
