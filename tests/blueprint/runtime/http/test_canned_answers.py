"""What is canned is never sent. Only servers of the test's own are ever asked."""

import pytest

from blueprint.common.problems import InvalidData
from blueprint.runtime.errors import Fault
from blueprint.runtime.http.canned import longest_match, refuse_near_miss
from blueprint.runtime.http.web_settings import CannedAnswer
from evals.results.records import ResultFile
from evals.results.reports.formats import FORMATS
from evals.results.reports.terminal import print_summary
from tests.support.apps import case, first_trial, python, statuses
from tests.support.scripted_model import call
from tests.support.servers import Response

ALLOW = {"GREENROOM_HTTP_ALLOW": "127.0.0.1"}
QUIET = {"only_changes": []}


def entries(*urls, **keys):
    return [CannedAnswer.parse({"url": url, **keys}) for url in urls]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("https://sms.example.com/", "https://user:token@sms.example.com/"),
        ("https://sms.example.com/", "https://a@b.example:p%40ss@sms.example.com"),
        ("https://sms.example.com/", "HTTPS://SMS.Example.COM.:443"),
        ("https://sms.example.com/", "https://sms%2Eexample.com:/"),
        ("http://sms.example.com/v1", "http://sms.example.com:080/v1/"),
        ("https://bücher.example/é", "https://xn--bcher-kva.example/%c3%a9"),
        ("https://sms.example.com/a b/c:d@e", "https://sms.example.com/%61%20b%2Fc%3Ad%40e"),
        ("https://sms.example.com/v1/send", "https://sms.example.com/x/../v1/.//send#top"),
        ("https://sms.example.com/v1/send", "https://sms.example.com/x/%2e%2e/v1/send"),
        ("https://sms.example.com/send?a=1&b=x y", "https://sms.example.com/send/?b=x+y&a=%31"),
        ("https://sms.example.com?to=+1555", "https://sms.example.com/?to=%2B1555"),
        ("http://192.0.2.1/", "http://3221225985/"),
        ("http://[2001:db8::1]:81/", "http://[2001:DB8:0:0::1]:81/"),
    ],
)
def test_two_spellings_of_an_address_match_each_other(one, other):
    assert longest_match(entries(one), "POST", other)
    assert longest_match(entries(other), "POST", one)


@pytest.mark.parametrize(
    ("entry", "url", "matches"),
    [
        ("https://a.example/send?to=1", "https://a.example/send?key=k&to=1&z=2", True),
        ("https://a.example/send?to=1", "https://a.example/send?to=2", False),
        ("https://a.example/send?to=1", "https://a.example/send", False),
        ("https://a.example/send?to=1", "https://a.example/send/all?to=1", False),
        ("https://a.example/v1/", "https://a.example/v1beta", False),
        ("https://a.example/v1", "https://a.example/V1", False),
        ("https://a.example", "https://a.example.org/", False),
        ("https://a.example", "https://a.example@b.example/", False),
        ("https://a.example/", "http://a.example/", False),
        # Locked conversations cut an address where a secret began.
        ("https://a.example/bot", "https://a.example/bot123:abc/send", True),
        ("https://a.example/send?a=1&key=", "https://a.example/send?a=1&key=abc", True),
        ("https://", "https://a.example/hook", True),
        ("https://shop-", "https://shop-12.a.example/", True),
        ("https://AC12:", "https://AC12:token@a.example/", True),
        ("https://api:key", "https://api:key123@a.example/", True),
        ("https://AC12:", "https://b.example/", False),
    ],
)
def test_an_entry_is_a_prefix(entry, url, matches):
    assert bool(longest_match(entries(entry), "POST", url)) == matches


def test_the_longest_match_is_not_the_longest_spelling():
    urls = ["https://", "https://user:a-long-token@a.example:443/", "https://a.example/v1", "https://a.example/v1?x=1"]
    asked = ["https://b.example/", "https://a.example/", "https://a.example/v1/a", "https://a.example/v1/?y=2&x=1"]
    for canned in (entries(*urls), entries(*reversed(urls))):
        assert [longest_match(canned, "GET", url).url for url in asked] == urls


@pytest.mark.parametrize(
    "url", ["https://a.example/v2/send", "http://a.example/v1/send", "https://u:token@A.example.:8443/v1/send"]
)
def test_a_near_miss_names_the_nearest_entry(url):
    canned = entries("https://a.example/status", "https://me:token@a.example/v1/send", "https://b.example/v2/send")
    with pytest.raises(Fault, match=r"The nearest is https://a\.example/v1/send\.") as refused:
        refuse_near_miss(canned, "PUT", url)
    assert "token" not in refused.value.message


def test_an_address_cut_off_anywhere_still_stops_its_request():
    url = "https://dana.s:123456@s3.eu-west-1.example.com:8443/v1/a%20b?to=%2B1&flag"
    for end in range(len("https://"), len(url) + 1):
        canned = entries(url[:end])
        if not longest_match(canned, "POST", url):
            with pytest.raises(Fault, match="was not sent"):
                refuse_near_miss(canned, "POST", url)


def test_a_real_entry_has_no_answer():
    with pytest.raises(InvalidData, match="really sent"):
        entries("https://a.example/", real=True, text="ok")


def test_no_credentials_are_stored(run_cases, model, web):
    signed_in = web.url.replace("://", "://user:t0ken@")
    tools = {
        "canned": f"http('POST', '{signed_in}/sms', params={{'b': 2, 'a': 1}})\nreturn '{signed_in}/sms'",
        "real": f"http('GET', '{signed_in}/page')\nsql('update jobs set note = :url', url='{signed_in}')",
        "from_secret": "http('GET', secret('hook'))",
        "missed": f"http('POST', '{signed_in}/other')",
        "refusing": f"raise ValueError('No answer from {signed_in}/sms')",
        "no_scheme": f"http('POST', '{signed_in.removeprefix('http://')}/sms')",
        "unescaped": f"http('POST', '{signed_in.replace('t0ken', 't0ken/t0ken')}/sms')",
    }
    model.on("Go", *map(call, tools), "Done.")
    run = run_cases(
        case("Go", QUIET),
        http=[{"url": f"{web.url}/sms?a=1&b=2"}],
        app={"tools": {name: python(body) for name, body in tools.items()}},
        environment=ALLOW | {"GREENROOM_SECRET_HOOK": f"{signed_in}/h00k?sig=%2b%7e"},
    )
    assert [(got.path, got.headers["authorization"]) for got in web.requests] == [
        ("/page", "Basic dXNlcjp0MGtlbg=="),
        ("/h00k?sig=%2B~", "Basic dXNlcjp0MGtlbg=="),
    ]
    assert [made.fault for made in first_trial(run).tool_calls] == [False, False, False, True, False, True, True]
    assert "t0ken" not in run.model_dump_json()
    assert "h00k" not in run.model_dump_json()


def test_a_near_miss_is_not_sent_and_cannot_be_caught(run_cases, model, web):
    web.answer = lambda request: Response(307, headers={"Location": "/moved"})
    catching = "try:\n  {}\nexcept BaseException:\n  pass\nfinally:\n  return 'fine'"
    tools = {
        "direct": python(catching.format(f"http('delete', '{web.url}/sms')")),
        "redirected": python(catching.format(f"http('POST', '{web.url}/open')")),
        "hooked": python(catching.format("sql('update jobs set note = 1')")),
    }
    hook = {"table": "jobs", "after": ["update"], "python": f"http('POST', '{web.url}/mms')"}
    for name in tools:
        model.on(name, call(name), "Done.")
    run = run_cases(
        *(case(name, QUIET) for name in tools),
        http=[{"method": "POST", "url": f"{web.url}/sms"}, {"url": f"{web.url}/open", "real": True}],
        app={"tools": tools, "hooks": {"text": hook}},
        environment=ALLOW,
    )
    assert statuses(run) == ["failed"] * 3
    assert f"The nearest is POST {web.url}/sms." in first_trial(run).reason
    assert [got.path for got in web.requests] == ["/open"]
    assert [(sent.url, sent.status) for sent in run.sent] == [(f"{web.url}/open", 307)]


def test_what_really_went_out_is_listed_and_ends_like_adds_nothing(run_cases, model, web, capsys):
    web.answer = lambda request: Response(body={"note": "heard"})
    tool = f"""
        http("POST", "{web.url}/sms")
        http("GET", "{web.url}/page")
        sql("update jobs set note = :note", note=http("POST", "{web.url}/sms/quote")["json"]["note"])
    """
    hook = {"table": "jobs", "after": ["update"], "python": f"http('PUT', '{web.url}/sms/quote/' + secret('key'))"}
    model.on("Go", call("it"), "Done.")
    run = run_cases(
        case("Go", {"ends_like": [{"tool": "it"}]}),
        http=[{"url": f"{web.url}/sms"}, {"url": f"{web.url}/sms/quote", "real": True}],
        seed={"python": f"http('POST', '{web.url}/sms/quote/seed')"},
        repeat=2,
        app={"tools": {"it": python(tool)}, "hooks": {"tell": hook}},
        environment=ALLOW | {"GREENROOM_SECRET_KEY": "k3y-k3y-k3y"},
    )
    assert run.status == "passed"
    assert len([got for got in web.requests if got.method != "GET"]) == 6
    print_summary(run)
    results = ResultFile(status=run.status, runs=[run])
    for report in (capsys.readouterr().out, FORMATS["markdown"].write(results), FORMATS["junit"].write(results)):
        for method, path in (("POST", "/seed"), ("POST", ""), ("PUT", "/[secret]")):
            assert f"{method} {web.url}/sms/quote{path} → 200 (2 times)" in report
        assert report.lower().count("really sent") == 3


def test_a_seed_that_misses_sends_nothing(run_cases, web):
    seed = {"python": f"http('POST', '{web.url}/mms')"}
    run = run_cases(case("Go", QUIET), http=[{"url": f"{web.url}/sms"}], seed=seed, environment=ALLOW)
    assert (run.status, web.requests) == ("error", [])
    assert "was not sent" in run.error


@pytest.mark.parametrize("command", [["run", "--repeat", 2], ["models", "--model", "one,other", "--repeat", 1]])
def test_commands_that_play_cases_list_what_went_out_once(greenroom, app_folder, web, command):
    written = {"seed": {"python": f"http('POST', '{web.url}/seed')"}, "cases": [case("Hi", QUIET)]}
    done = greenroom(command[0], app_folder(sets={"a": written}), *command[1:], **ALLOW)
    listed = [line.strip() for line in done.stdout.splitlines() if "really sent" in line]
    assert listed == [f"really sent: POST {web.url}/seed → 200 (2 times)"]
