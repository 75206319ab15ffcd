"""The Secrets page."""

import io
import zipfile

from django.db import connection

from tests.support.apps import app_files, python
from tests.support.builder import Builder

EVAL = "eval-0123456789"
LIVE = "live-9876543210\nsecond line"


def test_a_secret_is_encrypted_and_never_comes_back_out(api):
    builder = Builder(api, app_files(tools={"leak": python('return secret("sms-key")')}))

    def values():
        return list(builder.app.secrets.values_list("name", "eval_value", "live_value"))

    assert "SMS_KEY has no value" in builder.get("secrets/").words
    both = {"eval_value": f" {EVAL}\r\n", "live_value": LIVE.replace("\n", "\r\n")}
    pages = [builder.post("secrets/new/", {"name": name, **both}) for name in ("?", "sms key", "SMS-key")]
    assert ["Not saved" in page.words for page in pages] == [True, False, True]
    assert "SMS_KEY Set Set leak" in pages[1].words
    assert values() == [("SMS_KEY", EVAL, LIVE)]
    pages.append(builder.post("secrets/SMS_KEY/", both | {"clear_eval_value": "on"}))
    with zipfile.ZipFile(io.BytesIO(builder.get("versions/download/").content)) as download:
        exported = [download.read(name).decode() for name in download.namelist()]
    for text in [*(page.text for page in pages), *exported]:
        assert "0123456789" not in text
        assert "9876543210" not in text

    assert "eval value is very short" in builder.post("secrets/SMS_KEY/", {"eval_value": "abc"}).words
    assert values() == [("SMS_KEY", "abc", LIVE)]
    with connection.cursor() as cursor:
        cursor.execute("select eval_value, live_value from blueprint_secret where app_id = %s", [builder.app.pk])
        assert [stored[:6] for stored in cursor.fetchone()] == ["gAAAAA"] * 2, "Fernet's ciphertext starts so"
    assert "SMS_KEY has no live value" in builder.post("secrets/SMS_KEY/", {"clear_live_value": "on"}).words
    assert values() == [("SMS_KEY", "abc", "")]
    builder.post("secrets/SMS_KEY/delete/")
    assert values() == []
