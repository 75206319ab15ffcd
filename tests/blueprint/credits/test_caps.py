"""What keeps spending bounded: the allowance of sign-ups, credits set aside, and work that is refused unstarted."""

import importlib
import threading
from decimal import Decimal
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.apps import apps
from django.db import transaction
from django.test import override_settings

from blueprint.accounts import access, teams
from blueprint.accounts.models import User, Workspace
from blueprint.credits import ledger
from blueprint.credits.caps import month_of
from blueprint.credits.models import Budget, Month
from blueprint.runtime.errors import Cancelled
from chat_agent.billing.charging import Billing
from chat_agent.llm.model import Model
from chat_agent.llm.settings import choice_named
from chat_agent.llm.types import Briefing, Meter, ModelError
from chat_agent.llm.usage import Usage
from evals.store.gate import required_sets
from evals.store.queueing import queue_run
from evals.store.reading import with_recent_runs
from tests.support.apps import app_files, case
from tests.support.builder import Builder
from tests.support.command_line import eventually
from tests.support.credits import ONE_CREDIT, allow, charges, new_charge, quote, set_caps, spent
from tests.support.scripted_model import Gate, reply

CASES = [case("Dear", {"not_sends": "any"}, name=f"Case {number}") for number in range(2)]
SETS = {"long": {"required": True, "cases": CASES}}


@pytest.fixture
def builder(api, model):
    model.on("Dear", reply("OK.", usage=ONE_CREDIT))
    api.push(app_files(sets=SETS, agent={"instructions": "Help the client."}))
    return Builder(api)


def new_user(**more):

    return User.objects.create(email=f"{uuid4().hex}@example.com", password="hashed", **more)


@pytest.fixture
def sign_up(site):

    made = []

    def found(name="Mine", **more):
        with override_settings(SIGN_UP_IS_OPEN=True):
            made.append(teams.found_workspace(new_user(**more), name).workspace)
        return made[-1]

    yield found
    Month.objects.filter(workspace__in=made).delete()


def billing_of(workspace):

    return Billing(SimpleNamespace(slug="shop", workspace_id=workspace.pk), "conversation", uuid4())


def spend_all(workspace, calls=30):
    """On a model with no known price, at 50 credits a call. Gives what was spent, and why it stopped."""

    for made in range(calls):
        try:
            settle = billing_of(workspace).hold(choice_named("ollama:any", {}), "agent", 0, threading.Event())
        except ModelError as refusal:
            return 50 * made, str(refusal)
        settle(Usage(calls=1, input_tokens=1_000, output_tokens=49_000))
    return 50 * calls, ""


def test_sign_ups_have_an_allowance_each_and_one_together_even_once_sign_up_is_closed(api, sign_up, monkeypatch):

    strangers = [sign_up() for _ in range(11)]
    outcomes = [spend_all(workspace) for workspace in strangers]
    assert [credits for credits, _ in outcomes] == [200] * 10 + [0]
    assert "This month's allowance of 200 credits is used up" in outcomes[0][1]
    assert "shared allowance of 2,000 credits is used up" in outcomes[-1][1]
    for own in (api.member.workspace, sign_up(is_operator=True)):
        assert spend_all(own, calls=5) == (250, "")

    monkeypatch.setenv("GREENROOM_SIGN_UP_CREDITS", "2100")
    assert spend_all(strangers[-1])[0] == 100
    Budget.objects.create(workspace=(known := sign_up()), allowance=300)
    assert spend_all(known)[0] == 300


def test_calls_of_different_sign_ups_wait_for_each_other_near_their_shared_allowance(sign_up, monkeypatch):

    monkeypatch.setenv("GREENROOM_SIGN_UP_CREDITS", "12")
    assert [ledger.hold(sign_up().pk, new_charge(), quote(1, 128)) for _ in range(2)] == [True, False]


def test_a_sign_up_pays_for_calls_that_it_abandons(api, sign_up, model):

    def cost_of_cancelling(workspace):
        cancelled = threading.Event()
        meter = Meter(cancelled, payer=billing_of(workspace))
        chat = Model(choice_named("scripted", model.environment)).start_chat(Briefing("Help."), meter)
        with Gate(reply("OK.")) as gate:
            model.on("Dear", gate)
            threading.Thread(target=lambda: eventually(lambda: gate.arrived) and cancelled.set()).start()
            with pytest.raises(Cancelled):
                chat.say("Dear")
        return month_of(workspace.pk).operators_credits

    assert cost_of_cancelling(sign_up()) > 1
    assert cost_of_cancelling(api.member.workspace) == 0


def test_an_upgrade_tells_earlier_sign_ups_from_the_workspaces_that_the_operator_made(sign_up):

    by_command, renamed = (access.ensure_account(new_user().email).workspace for _ in range(2))
    by_command.founder.set_password("chosen later")
    by_command.founder.save()
    Workspace.objects.filter(pk=renamed.pk).update(name="Acme")
    handle = (user := new_user()).email.partition("@")[0]
    after_its_founder = teams.add_workspace(user, handle, slug_from=handle).workspace
    made = [by_command, renamed, sign_up(is_operator=True), sign_up(), after_its_founder]
    these = Workspace.objects.filter(pk__in=[workspace.pk for workspace in made])
    these.update(is_from_sign_up=False)
    importlib.import_module("blueprint.accounts.migrations.0004_sign_ups").mark_sign_ups(apps, None)
    assert set(these.filter(is_from_sign_up=True)) == set(made[3:])


def test_near_a_cap_calls_go_one_at_a_time_however_cheap_the_earlier_ones_were(api):

    def start(cancelled):
        return billing_of(api.member.workspace).hold(choice_named("ollama:any", {}), "agent", 0, cancelled)

    allow(api, 12)
    for _ in range(51):
        start(threading.Event())(Usage(calls=1, input_tokens=10, output_tokens=10))
    start(threading.Event())
    given_up = threading.Event()
    given_up.set()
    with pytest.raises(Cancelled):
        start(given_up)


def test_trials_far_from_their_cap_call_the_model_together(api, builder, model):
    set_caps(builder, month_cap="500")
    with Gate(reply("OK.", usage=ONE_CREDIT)) as gate:
        model.on("Dear", gate)
        run = api.start("shop", "long", repeat=3)
        eventually(lambda: len(model.requests) == 3)
    assert (api.ended(run)["status"], spent(api)) == ("passed", 6)


def test_with_room_for_no_call_nothing_that_needs_one_is_queued(api, builder, model):
    def rescore(*more_checks):
        cases = [each | {"expect": [*each["expect"], *more_checks]} for each in CASES]
        api.push(app_files(sets={"long": {"cases": cases}}, agent={"instructions": "Help the client."}))
        return api.request("POST", f"/runs/{green['id']}/rescore")

    green = api.run("shop", "long")
    set_caps(builder, month_cap="3")
    refusal = "cap of 3 credits leaves 1, and the next call may cost"
    refused = api.request("POST", "/apps/shop/evals/long/runs")
    assert (refused.status_code, refusal in refused.text) == (422, True)
    for path, fields in {
        "evals/sets/long/run/": {},
        "evals/models/": {"models": "scripted other", "trials": "1", "set": "long"},
        "evals/sharpen/": {"budget": "50"},
        "evals/draft/": {"about": "Orders"},
    }.items():
        assert refusal in builder.post(path, fields).words, path
    assert (api.app.runs.count(), api.app.jobs.count()) == (1, 0)

    builder.post("evals/blind-spots/")
    eventually(lambda: api.app.jobs.get().status == "done")
    assert api.ended(rescore({"contains": "OK"}).json())["status"] == "passed"
    assert rescore({"rubric": "It is polite."}).status_code == 422
    api.push(app_files(sets={"long": {"auto_run": True, "cases": CASES}}, agent={"instructions": "Be brief."}))
    assert (api.app.runs.count(), charges(api).count()) == (2, 2)


def test_a_run_whose_room_goes_while_it_is_queued_leaves_the_green_one_standing(api, builder, model):

    green = api.run("shop", "long")
    with transaction.atomic():
        late = queue_run(api.app.eval_sets.get(), None, repeat=2)
        Budget.objects.create(workspace=api.member.workspace, month_cap=3)
    ended = api.ended({"id": late.pk})
    assert (ended["status"], "This month's cap" in ended["error"]) == ("cancelled", True)
    assert ([each["status"] for each in ended["cases"]], spent(api)) == (["skipped"] * 2, Decimal(2))
    assert [each.status for each in required_sets(api.app.latest)] == ["passed"]
    assert with_recent_runs(api.app.eval_sets.all())[0].last_run.number == green["number"]
