"""The ledger, estimates and caps. The scripted model has no price and uses 110 tokens a call, so 0.11 credits."""

import json
import threading
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.db import OperationalError
from django.utils import timezone

from blueprint.credits import ledger
from blueprint.credits.caps import budget_of
from blueprint.queue import db_pool
from blueprint.runtime.errors import Cancelled, DatabaseUnavailable
from chat_agent.billing import charging
from chat_agent.billing.charging import Billing
from chat_agent.llm.settings import ModelSettings, choice_named
from chat_agent.llm.usage import Usage
from evals.results.estimates import Estimate
from evals.store.estimating import estimates_of
from tests.support.apps import app_files, case
from tests.support.builder import Builder
from tests.support.command_line import eventually, run_command
from tests.support.credits import ONE_CREDIT, allow, charges, new_charge, quote, set_caps, spent, usage_page
from tests.support.scripted_model import Gate, in_turn, reply, verdict
from tests.support.servers import Response

SETS = {
    "long": {"cases": [case("Dear", {"not_sends": "any"}, name=f"Case {number}") for number in range(6)]},
    "talk": {
        "name": "Small talk",
        "cases": [{"name": "Chat", "role": "client", "goal": "Say hello.", "intent": "It is polite."}],
    },
}


@pytest.fixture
def builder(api, model):
    model.on("Dear", reply("OK.", usage=ONE_CREDIT))
    api.push(app_files(sets=SETS))
    return Builder(api)


def test_every_call_is_in_the_ledger_under_its_purpose_and_outlives_its_set(api, builder, model):
    model.judge = in_turn(json.dumps({"say": "Hello."}), json.dumps({"done": True}), verdict(True))
    run = api.run("shop", "talk")
    assert (run["status"], run["credits"]) == ("passed", 0.44)
    shown = builder.get(usage_page(builder)).words
    assert "shop › Small talk set Agent 0.11, Judge 0.11, Simulated user 0.22" in shown
    api.preview("Hello.")
    builder.post("build/", {"say": "What is this app?", "scope.0": "tools"})
    builder.post("evals/sets/talk/delete/")
    builder.post("evals/models/", {"models": "scripted other", "trials": "1", "set": "long"})
    eventually(lambda: api.app.build_chats.get().status == "idle" and api.app.jobs.get().status == "done")
    assert Counter(charges(api).values_list("activity", "subject", "purpose")) == {
        ("run", "talk", "agent"): 1,
        ("run", "talk", "simulated_user"): 2,
        ("run", "talk", "judge"): 1,
        ("conversation", "", "agent"): 1,
        ("build", "", "build"): 1,
        ("job", "side_by_side", "agent"): 12,
    }
    assert (charges(api).count(), spent(api)) == (len(model.requests), Decimal("12.66"))
    words = builder.get(usage_page(builder)).words
    assert "12.66 credits" in words
    assert "shop › talk set Agent 0.11, Judge 0.11, Simulated user 0.22 4 0.110.110.22 0.44" in words


def test_a_price_counts_where_it_is_known_and_a_call_that_fails_costs_nothing(api, builder, model):
    priced = reply("OK.", usage=ONE_CREDIT | {"cost": 0.025, "is_byok": False})
    model.on("Dear", in_turn(priced, Response(401), reply("OK.", usage=None)))
    api.run("shop", "long", up_to="Case 2")
    known, uncounted = charges(api).order_by("created_at")
    assert (known.credits, known.cost_usd, known.input_tokens) == (Decimal("2.5"), 0.025, 900)
    assert (uncounted.input_tokens, uncounted.credits > 1) == (None, True)


def test_a_run_stops_at_its_cap_with_no_verdict_for_the_rest(api, builder, model):
    assert "Likely cost of a run:" in builder.get("evals/sets/long/").words
    refused = builder.get(usage_page(builder)).press("Save caps", {"Credits for one run": "a lot"})
    assert "Type a whole number" in refused.words
    refused.press("Save caps", {"Credits for one run": "3"})
    warned = builder.get("evals/sets/long/")
    assert "may be stopped" in warned.words
    started = warned.press("Run")
    run = api.ended({"id": api.app.runs.get().pk})
    assert "The cap for one run of 3 credits leaves 1, and" in started.reload().text_of("#run-head .notice.error")
    assert [each["status"] for each in run["cases"]] == ["passed"] * 2 + ["error"] * 4
    assert (run["status"], run["credits"], len(model.requests)) == ("error", 2, 2)

    set_caps(builder)
    assert api.run("shop", "long")["status"] == "passed"
    assert "Likely cost of a run: about 6 credits" in builder.get("evals/sets/long/").words
    for cap, is_too_tight in (("6", True), ("7", False)):
        set_caps(builder, run_cap=cap)
        assert ("may be stopped" in builder.get("evals/sets/long/").words) == is_too_tight


def test_a_comma_in_a_cap_only_separates_thousands(api, builder):

    set_caps(builder, month_cap="1,250,000")
    for typed in ("2,5", "10,00", ",500"):
        assert "Type a whole number" in builder.post(usage_page(builder), {"month_cap": typed}).words
    assert budget_of(api.member.workspace.pk).month_cap == 1_250_000


def test_an_unpriced_judge_does_not_put_a_priced_agents_estimate_at_the_token_rate():

    server = {"GREENROOM_BASE_URL": "http://127.0.0.1/v1"}
    agent, judge = (Estimate.of(choice_named(name, server), 10, 900, 100) for name in ("gpt-4o-mini", "judge"))
    assert (agent.credits < 1, judge.credits, (agent + judge).cost_usd) == (True, 10, None)
    assert ((agent + judge) * 2).credits == 2 * (agent.credits + 10)


def test_an_estimate_from_a_past_run_prices_each_model_at_its_own_rate(api, builder, model):

    def estimate(*names):
        models = ModelSettings(*(choice_named(name, model.environment) for name in names))
        (found,) = estimates_of(api.app, [api.app.eval_sets.get(slug="talk")], models).values()
        return float(found.credits)

    model.on("Hello.", reply("OK.", usage=ONE_CREDIT | {"cost": 0.05, "is_byok": False}))
    model.judge = in_turn(json.dumps({"say": "Hello."}), json.dumps({"done": True}), verdict(True))
    assert api.run("shop", "talk")["credits"] == estimate("scripted", "judge") == 5.33
    assert (estimate("gpt-4o", "judge"), estimate("other", "gpt-4o")) == (0.655, 1.105)


def test_runs_side_by_side_do_not_pass_the_months_cap_together(api, builder, model):
    set_caps(builder, month_cap="4")
    with Gate(reply("OK.", usage=ONE_CREDIT)) as gate:
        model.on("Dear", gate)
        queued = [api.start("shop", "long", repeat=2) for _ in range(3)]
        eventually(lambda: gate.arrived and not api.app.runs.filter(jobs__status="queued").exists())
    runs = [api.ended(run) for run in queued]
    for run in runs:
        assert (run["status"], "This month's cap" in run["error"]) == ("error" if run["credits"] else "cancelled", True)
    assert (spent(api), len(model.requests)) == (3, 3)

    set_caps(builder, month_cap="3")
    refused = api.request("POST", "/apps/shop/evals/long/runs")
    assert (refused.status_code, "cap of 3 credits is used up" in refused.text) == (422, True)
    set_caps(builder, month_cap="5")
    builder.post("evals/models/", {"models": "scripted other", "trials": "1", "set": "long"})
    assert "This month's cap" in eventually(lambda: api.app.jobs.get().error)
    assert api.preview("Hello.")["status"] == "idle"

    api.member.workspace.months.update(first_day=(timezone.now() - timedelta(days=40)).date().replace(day=1))
    assert api.run("shop", "long", up_to="Case 0")["status"] == "passed"


def test_answers_far_longer_than_expected_pass_a_cap_by_one_call_at_most(api, builder, model):
    set_caps(builder, month_cap="35")
    model.on("Dear", reply("OK.", usage={"prompt_tokens": 500, "completion_tokens": 9_500}))
    assert api.run("shop", "long", repeat=6)["status"] == "error"
    assert spent(api) == 40


def test_the_operators_allowance_stops_real_conversations_too_and_no_owner_can_raise_it(api, builder, site, model):
    def credits(*arguments):
        return run_command("credits", *arguments, environment=site.environment)

    workspace = api.member.workspace.slug
    assert credits(workspace, "--monthly", "0").stdout == f"{workspace}: 0 used, of 0\n"
    set_caps(builder, month_cap="1000", allowance="1000")
    assert "This month's allowance of 0 credits" in api.preview("Hello.")["error"]
    assert (api.request("POST", "/apps/shop/evals/long/runs").status_code, model.requests) == (422, [])
    assert credits(workspace, "--usual").stdout == f"{workspace}: 0 used, with no limit\n"
    assert credits("nobody", "--monthly", "5").returncode == 2


def test_a_step_that_is_repeated_after_a_lost_answer_charges_once(api):

    charge = new_charge()
    for _ in range(2):
        assert ledger.hold(api.member.workspace.pk, charge, quote(5, 5))
    for _ in range(2):
        ledger.settle(charge, Decimal(2))
    assert spent(api) == 2


def hold_a_call(workspace_id, cancelled):

    billing = Billing(SimpleNamespace(slug="shop", workspace_id=workspace_id), "conversation", uuid4())
    return billing.hold(choice_named("ollama:any", {}), "agent", 0, cancelled)


def test_a_price_that_a_server_has_named_counts_in_what_is_set_aside(api):

    def go_together(credits_for_1000_tokens):
        pair = [new_charge() for _ in range(2)]
        went = [ledger.hold(workspace, charge, quote(1, 128)) for charge in pair]
        ledger.settle(pair[0], Decimal(credits_for_1000_tokens), input_tokens=900, output_tokens=100)
        ledger.release(pair[1])
        return all(went)

    workspace = allow(api, 500)
    assert [go_together(1), go_together(5), go_together(1)] == [True, True, False]


def test_near_a_cap_people_go_in_order_and_before_any_run(api):

    def go(*asking):
        return [ledger.hold(workspace, charge, quote(4, 4)) for charge in asking]

    workspace = allow(api, 7)
    trial, first, second, next_trial = map(new_charge, ["run", "conversation", "build", "run"])
    assert go(trial, first, second) == [True, False, False]
    ledger.settle(trial, Decimal(1))
    assert go(next_trial, second, first) == [False, False, True]
    ledger.settle(first, Decimal(1))
    assert go(next_trial, second) == [False, True]


def test_calls_that_wait_take_turns_to_ask_again_and_leave_no_hold_when_cancelled(api, monkeypatch):
    workspace = allow(api, 7)
    in_the_way = new_charge()
    ledger.hold(workspace, in_the_way, quote(4, 7))
    monkeypatch.setattr(charging, "time", SimpleNamespace(monotonic=lambda: 1_000))
    pauses = []

    def cancel_at_the_second_pause(seconds):
        pauses.append(seconds)
        return len(pauses) % 2 == 0

    for _ in range(3):
        with pytest.raises(Cancelled):
            hold_a_call(workspace, SimpleNamespace(wait=cancel_at_the_second_pause))
    assert pauses == pytest.approx([0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    assert charges(api).get() == in_the_way

    settle = hold_a_call(workspace, SimpleNamespace(wait=lambda seconds: ledger.release(in_the_way)))
    settle(Usage(calls=1, input_tokens=900, output_tokens=100))
    assert (charges(api).count(), spent(api)) == (1, 1)


def test_an_answer_is_charged_once_even_if_its_worker_had_been_given_up_for_dead(api):

    ledger.hold(api.member.workspace.pk, charge := new_charge(), quote(5, 5))
    charges(api).update(created_at=timezone.now() - timedelta(minutes=1))
    ledger.release_dead_workers_holds()
    for _ in range(2):
        ledger.settle(charge, Decimal(2))
    assert spent(api) == 2


def test_a_hold_is_settled_however_long_the_database_was_away(api, monkeypatch):

    outage, settle = [OperationalError(), OperationalError()], ledger.settle

    def after_the_outage(*given):
        if outage:
            raise outage.pop()
        settle(*given)

    monkeypatch.setattr(db_pool, "_PATIENCE_SECONDS", -1)
    monkeypatch.setattr(ledger, "settle", after_the_outage)
    with pytest.raises(DatabaseUnavailable):
        hold_a_call(api.member.workspace.pk, threading.Event())(Usage(calls=1))
    eventually(lambda: charges(api).filter(held_by="").exists(), 10)
    assert spent(api) == 1
