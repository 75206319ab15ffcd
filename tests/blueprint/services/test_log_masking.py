import logging

from blueprint.runtime.secrets import Secrets
from blueprint.services import logs


def test_a_secret_is_masked_in_a_message_and_in_a_traceback(monkeypatch):
    monkeypatch.setattr(logs, "_loaded", {})
    logs.mask_in_logs(1, Secrets({"key": "eval value"}, "", also_masked=["live/value"]))
    error = ValueError("GET /?key=live%2Fvalue")
    record = logging.LogRecord("any", logging.ERROR, "", 1, "sent %s", ("eval value",), (ValueError, error, None))
    assert logs.MaskingFormatter().format(record) == "sent [secret]\nValueError: GET /?key=[secret]"
