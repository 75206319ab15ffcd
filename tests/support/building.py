"""Drafts and Build, in this process."""

from functools import cache

import pytest

from blueprint.runtime.secrets import Secrets
from chat_agent.build.draft import Draft
from chat_agent.build.throwaways import ThrowawayDatabases
from evals.authoring.build_actions.part import CATALOG
from tests.support.apps import app_files, case
from tests.support.scripted_model import calls, tool_call

STATUS_SET = """
# Asked about every day.
name: Status
seed:
  sql: |
    insert into jobs (id, status) values (7, 'received');  -- the fixture
cases:
  - name: Asks
    role: client
    say: Where is job 7?
    expect:
      - calls: get_job  # never a guess
      - contains: received
"""
SHOP = app_files(sets={"status": STATUS_SET, "ship": {"cases": [case("Ship 1042.", {"sends": "any"}, role="manager")]}})


def throwaways_on(postgres):
    return ThrowawayDatabases(postgres, Secrets({}, ""))


def draft_of(postgres, files=SHOP):
    return Draft.of(_start(postgres, tuple(files.items())))


@cache
def _start(postgres, files):
    return throwaways_on(postgres).start(dict(files))


def act(name, /, **args):
    return name, args


def applied(draft, *actions, scope=()):
    for action in actions:
        draft, _ = CATALOG.apply(draft, *action, scope)
    return draft


def answer_with(*actions):
    """One answer from the scripted model that holds all of these calls."""
    return calls(*(tool_call(name, args, f"call_{number}") for number, (name, args) in enumerate(actions)))


@pytest.fixture
def draft(postgres):
    return draft_of(postgres)


@pytest.fixture
def throwaways(postgres):
    return throwaways_on(postgres)
