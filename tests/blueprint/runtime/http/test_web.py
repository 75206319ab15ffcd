"""`http()` and `web_search()`, against servers of the test's own on loopback."""

import json

import pytest

from blueprint.runtime import limits
from blueprint.runtime.errors import Fault
from tests.support.apps import DANA, case, first_trial, python, statuses
from tests.support.scripted_model import call, echo
from tests.support.servers import Response, Server


def allowing(server):
    return {"GREENROOM_HTTP_ALLOW": f"other.test, 127.0.0.1:{server.port}"}


def test_a_request_is_really_sent_and_recorded(try_tool, web):
    body = f"return http('post', '{web.url}/sms', params={{'a': 1}}, headers={{'X-Id': 7}}, json={{'to': 'é'}})"
    outcome = try_tool(body, environment=allowing(web))
    (received,) = web.requests
    assert (received.path, received.headers["x-id"], received.json) == ("/sms?a=1", "7", {"to": "é"})
    assert outcome.result == {"status": 200, "text": '{"ok": true}', "json": {"ok": True}}
    assert [(made.method, made.url, made.status, made.canned) for made in outcome.requests] == [
        ("POST", f"{web.url}/sms?a=1", 200, False)
    ]


def test_a_private_address_is_blocked_even_if_the_code_catches_it(try_tool, web):
    outcome = try_tool(f"try:\n  http('GET', '{web.url}')\nexcept Exception:\n  pass")
    assert (type(outcome.error), web.requests, outcome.requests) == (Fault, [], [])
    assert "GREENROOM_HTTP_ALLOW" in outcome.error.message


def test_a_redirect_cannot_lead_to_a_private_address(try_tool, web):
    with Server(lambda request: Response(302, headers={"Location": web.url})) as allowed:
        outcome = try_tool(f"http('GET', '{allowed.url}')", environment=allowing(allowed))
    assert "blocked" in outcome.error.message
    assert web.requests == []


def test_a_canned_answer_sends_nothing_and_the_longest_prefix_wins(run_cases, model, web):
    model.on("Go", call("it"), echo)
    tool = python(f"return [http(m, '{web.url}/sms/1')['text'] for m in ('POST', 'PUT', 'GET')]")
    canned = [
        {"method": "post", "url": web.url, "text": "general"},
        {"method": "POST", "url": f"{web.url}/sms", "json": {"queued": True}},
        {"method": "PUT", "url": web.url, "status": 503, "text": "down"},
    ]
    run = run_cases(
        case("Go", {"contains": "never"}), http=canned, app={"tools": {"it": tool}}, environment=allowing(web)
    )
    trial = first_trial(run)
    assert trial.tool_calls[0].result == ['{"queued": true}', "down", '{"ok": true}']
    assert [(made.status, made.canned) for made in trial.http] == [(200, True), (503, True), (200, False)]
    assert [request.method for request in web.requests] == ["GET"]
    assert trial.status == "failed"


@pytest.mark.parametrize("outage", ["503", "silence"])
def test_a_case_that_meets_an_outage_has_no_verdict(run_cases, model, web, monkeypatch, outage):
    monkeypatch.setattr(limits, "HTTP_SECONDS", 0.3)
    web.answer = model.never_answers if outage == "silence" else lambda request: Response(503)
    model.otherwise = [call("it"), "Sorry."]
    tool = python(f"try:\n  return http('GET', '{web.url}')\nexcept TimeoutError:\n  return 'later'")
    cases = case("a", {"contains": "sent"}), case("b", {"contains": "sorry"})
    run = run_cases(*cases, app={"tools": {"it": tool}}, environment=allowing(web))
    assert statuses(run) == ["error", "error"]
    assert "met an outage" in first_trial(run).error


@pytest.mark.parametrize(
    ("key", "page", "path"),
    [
        ("", {"results": [{"title": "T", "url": "U", "content": "S"}]}, "/search?q=a+b&format=json"),
        ("k", {"web": {"results": [{"title": "T", "url": "U", "description": "S"}]}}, "/res/v1/web/search?q=a+b"),
    ],
)
def test_search_speaks_searxng_and_brave(try_tool, web, key, page, path):
    web.answer = lambda request: Response(body=page)
    outcome = try_tool(
        "return web_search('a b')", environment={"GREENROOM_SEARCH_URL": web.url, "GREENROOM_SEARCH_KEY": key}
    )
    assert outcome.result == [{"title": "T", "url": "U", "snippet": "S"}]
    assert (web.requests[0].path, web.requests[0].headers.get("x-subscription-token", "")) == (path, key)
    assert len(outcome.requests) == 1


def test_search_waits_out_a_429_drops_markup_and_knows_dead_engines(shared_app, web):
    marked_up = {"title": "Q&amp;A", "url": "U", "description": "<strong>A4</strong> isn&#x27;t &lt;b&gt; 1 < 2"}
    answers = [
        *[Response(429, headers={"Retry-After": "0"})] * 2,
        Response(body={"web": {"results": [marked_up]}}),
        Response(429, headers={"Retry-After": "3600"}),
        Response(body={"results": [], "unresponsive_engines": [["google", "Suspended: CAPTCHA"]]}),
        Response(body={"results": [], "unresponsive_engines": []}),
    ]
    web.answer = lambda request: answers.pop(0)
    app = shared_app(tools={"it": python("return web_search('a4')")}, environment={"GREENROOM_SEARCH_URL": web.url})
    found, limited, down, empty = (app.call_tool("it", {}, DANA) for _ in range(4))
    assert found.result == [{"title": "Q&A", "url": "U", "snippet": "A4 isn't <b> 1 < 2"}]
    assert (empty.result, empty.error) == ([], None)
    assert "429" in limited.error.message
    assert "engines did not answer" in down.error.message
    outages = [[made.met_outage for made in outcome.requests] for outcome in (found, limited, down, empty)]
    assert outages == [[False], [True], [True], [False]]


def test_a_search_can_be_canned_with_no_service_set(run_cases, model):
    model.on("Go", call("it"), echo)
    canned = [{"query": "ink", "results": []}, {"query": "paper", "results": [{"title": "Reams"}]}]
    tools = {"it": python("return web_search('A4 Paper')")}
    assert run_cases(case("Go", {"contains": "Reams"}), web_search=canned, app={"tools": tools}).status == "passed"


def test_a_secret_reaches_the_service_and_nothing_else(run_cases, model, web):
    secret = "s3cr3t/+ key"
    model.on("Go", call("it"), call("leak"), echo)
    tool = f"""
        key = secret("sms")
        http("GET", "{web.url}", params={{"key": key}}, headers={{"Authorization": key}})
        sql("update jobs set note = :key", key=key)
        notify("job_shipped", to="a@example.com", job="x" * 470 + key)
        return {{key: key}}
    """
    run = run_cases(
        case("Go", {"query": {"sql": "select note from jobs", "equals": "x"}}),
        app={"tools": {"it": python(tool), "leak": python("{}[secret('sms')]")}},
        environment=allowing(web) | {"GREENROOM_SECRET_SMS": secret},
    )
    assert web.requests[0].headers["authorization"] == secret
    assert "s3c" not in run.model_dump_json() + json.dumps([request.json for request in model.requests])
    assert first_trial(run).tool_calls[0].result == {"[secret]": "[secret]"}
    assert len(first_trial(run).outbound[0].snapshot) == 500


def test_a_check_can_forbid_a_secret_and_an_encoded_one_is_masked(run_cases, model):
    secret = "token-0123456789"
    tool = """
        import base64
        signal("job_changed", key=secret("t"))
        return [base64.b64encode((user + secret("t")).encode()).decode() for user in ("", "a", "a:")]
    """
    model.on("Go", call("it"), "Done.")
    run = run_cases(
        case("Go", {"not_sends": {"args": {"key": secret}}}),
        app={"tools": {"it": python(tool)}},
        environment={"GREENROOM_SECRET_T": secret},
    )
    trial = first_trial(run)
    assert (run.status, secret in run.model_dump_json()) == ("failed", False)
    assert [(sent.name, sent.args) for sent in trial.outbound] == [("job_changed", {"key": "[secret]"})]
    assert "job_changed" in trial.reason
    # Only the characters that share their bits with the prefix or the padding are left.
    assert trial.tool_calls[0].result == ["[secret]Q==", "YX[secret]k=", "YTp[secret]"]
