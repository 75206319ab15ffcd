"""A hosted site for benchmarks: separate processes, which this one joins to look behind the pages."""

import os
import platform
import tempfile
from contextlib import contextmanager
from pathlib import Path

import django

from tests.support.cluster import servers_as_deployed
from tests.support.scripted_model import ScriptedModel
from tests.support.site import Account


@contextmanager
def hosted_site(workers=1, one_server=False, **settings):
    """Gives the cluster, its model, and a signed-in builder's `Account`."""
    for name in [name for name in os.environ if name.startswith(("GREENROOM_", "PYTHONDONTWRITE"))]:
        del os.environ[name]
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScriptedModel() as model,
        servers_as_deployed(Path(scratch), model.environment | settings) as cluster,
    ):
        if one_server:
            del cluster.environment["TRIAL_DATABASE_URL"]
        cluster.start(workers)
        os.environ |= cluster.environment | {"DJANGO_SETTINGS_MODULE": "blueprint.site.settings"}
        django.setup()
        from blueprint.accounts import access

        yield cluster, model, Account(cluster, access.ensure_account("builder@example.com"))
        django.db.connections.close_all()
