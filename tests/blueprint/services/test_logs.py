import contextvars
import json
import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from blueprint.runtime.secrets import Secrets
from blueprint.services import logs


def line(message):
    return logs.MaskingFormatter().format(logging.LogRecord("any", logging.ERROR, "", 1, message, (), None))


def test_ids_follow_the_work_into_threads_that_copy_its_context():
    with ThreadPoolExecutor() as pool, logs.about(run="r1"), logs.about(trial=2):
        assert pool.submit(contextvars.copy_context().run, line, "Hi").result() == "Hi run=r1 trial=2"
        assert pool.submit(line, "Hi").result() == "Hi"
    assert line("Hi") == "Hi"


def test_a_secret_that_json_would_escape_is_masked_too(monkeypatch):
    monkeypatch.setattr(logs, "_json_process", "worker")
    monkeypatch.setattr(logs, "_loaded", {1: Secrets({"key": 'pass "wörd"'}, "")})
    with logs.about(run="r1"):
        told = json.loads(line('Sent pass "wörd"\nagain'))
    assert (told["message"], told["run"], told["level"]) == ("Sent [secret]\nagain", "r1", "error")


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("Internal Server Error: /a/w/shop/enter/{}", "0f" * 24),
        ("GET /accounts/password/reset/1-{}/", "cz9k2a-0123456789abcdef0123456789abcdef"),
        ("GET /accounts/confirm/{}/", "MQ:1tXyZa:Ab-Cd_0123456789"),
        ("GET /accounts/invitation/{}", "Ab-Cd_0123456789xyz"),
        ("Bearer {} was refused", "gr_Ab-Cd_0123456789Ab-Cd_0123456789"),
        ("Cannot connect to redis://:{}@valkey:6379/0", "hunter2"),
        ("The provider said: {} is no key", "the operator's own key"),
    ],
)
def test_no_way_in_is_logged(text, secret, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the operator's own key")
    assert (secret in line(text.format(secret)), "[secret]" in line(text.format(secret))) == (False, True)


def test_a_secret_is_masked_in_a_message_and_in_a_traceback(monkeypatch):
    monkeypatch.setattr(logs, "_loaded", {})
    logs.mask_in_logs(1, Secrets({"key": "eval value"}, "", also_masked=["live/value"]))
    error = ValueError("GET /?key=live%2Fvalue")
    record = logging.LogRecord("any", logging.ERROR, "", 1, "sent %s", ("eval value",), (ValueError, error, None))
    assert logs.MaskingFormatter().format(record) == "sent [secret]\nValueError: GET /?key=[secret]"
