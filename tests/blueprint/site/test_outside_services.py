"""Hosted Postgres, a broker over TLS, and what mail servers refuse."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import kombu
import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from blueprint.delivery.errors import NotYet, Undeliverable
from blueprint.delivery.mail import refusal_at
from blueprint.runtime.postgres import provisioning
from blueprint.runtime.postgres.databases import leased
from blueprint.services.postgres import client_programs
from blueprint.site.settings import celery_url
from tests.support.mail import self_signed
from tests.support.paths import REPOSITORY

PLATFORM_ROLE = REPOSITORY / "docs/deploy/platform-role.sql"


def test_an_admin_who_is_no_superuser_can_make_the_platforms_role(postgres):
    # This server has a `greenroom` already: it plays the admin.
    script = PLATFORM_ROLE.read_text().replace(" greenroom", " hosted")
    with psycopg.connect(postgres, autocommit=True) as admin:
        command = [client_programs(admin.info.server_version // 10000) / "psql", "-X", postgres]
        environment = os.environ | {"GREENROOM_PASSWORD": "it's"}
        done = subprocess.run(command, input=script, env=environment, text=True, capture_output=True)
        try:
            assert (done.returncode, done.stderr) == (0, "")
            assert admin.execute("select has_database_privilege('public', 'hosted', 'connect')").fetchone() == (False,)
            url = make_conninfo(postgres, user="hosted", password="it's", dbname="hosted")
            with leased(url) as lease, psycopg.connect(url, autocommit=True) as platform:
                database = lease.create()
                platform.execute(f"create role hosted_caller; grant hosted_caller to {database.name}")
                with psycopg.connect(database.conninfo) as app:
                    app.execute("set role hosted_caller")
        finally:
            provisioning.drop_quietly(admin, ["hosted_caller", "hosted"])


class Fussy(psycopg.Connection):
    """Refuses a hashed password as Neon does, at the end of the transaction, and what crashes older Supabase."""

    def execute(self, query, *args):
        text = query if isinstance(query, str) else query.as_string(self)
        assert "to current_user" not in text
        if "SCRAM-SHA-256$" in text:
            text += "; do $$ begin raise internal_error using message = 'Only plaintext passwords'; end $$"
        return super().execute(text, *args)


def test_a_database_is_made_where_hashed_passwords_are_refused(postgres):
    with Fussy.connect(postgres, autocommit=True) as admin:
        try:
            provisioning.create_owner(admin, "fussy_owner")
            provisioning.create_database(admin, "fussy", "fussy_owner", "r4ndom", None, durable=False)
            with psycopg.connect(provisioning.login_of(postgres, "fussy", "r4ndom")) as app:
                assert app.execute("select current_user").fetchone() == ("fussy_owner",)
        finally:
            provisioning.drop_quietly(admin, ["fussy", "fussy_owner"])


@pytest.mark.parametrize(
    ("url", "is_trusted"),
    [
        ("rediss://:hunter2@localhost:{port}/0", False),
        ("valkeys://:hunter2@localhost:{port}/0", False),
        ("rediss://:hunter2@127.0.0.1:{port}/0?ssl_ca_certs={authority}", False),
        ("rediss://:hunter2@localhost:{port}/0?ssl_ca_certs={authority}", True),
        ("rediss://:hunter2@localhost:{port}/0?ssl_cert_reqs=none", True),
    ],
)
def test_the_brokers_password_goes_only_to_a_trusted_server(tmp_path, url, is_trusted):
    context = self_signed(tmp_path / "localhost.pem")

    def first_words(listener):
        with listener, suppress(OSError), context.wrap_socket(listener.accept()[0], server_side=True) as client:
            return client.recv(1000)
        return b""

    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(30)
    address = celery_url(url.format(port=listener.getsockname()[1], authority=tmp_path / "localhost.pem"))
    with ThreadPoolExecutor() as pool:
        heard = pool.submit(first_words, listener)
        with kombu.Connection(address) as broker, pytest.raises(kombu.exceptions.OperationalError):
            broker.ensure_connection(max_retries=0)
    assert (b"hunter2" in heard.result()) == is_trusted


@pytest.mark.parametrize(
    ("stage", "answer", "kind"),
    [
        ("RCPT", "554 5.7.1 <dana@example.com>: Relay access denied", NotYet),
        ("RCPT", "550 relay not permitted", NotYet),
        ("RCPT", "553 5.7.1 <a@example.com>: Sender address rejected: not owned by user", NotYet),
        ("RCPT", "550 5.1.0 <a@example.com>: Sender address rejected: User unknown in local recipient table", NotYet),
        ("RCPT", "554 5.7.1 <dana@example.com>: Recipient address rejected: Access denied", NotYet),
        ("RCPT", "530 Must issue a STARTTLS command first", NotYet),
        ("DATA", "554 Message rejected: Email address is not verified.", NotYet),
        ("DATA", "550 The from address does not match a verified Sender Identity.", NotYet),
        ("DATA", "554 5.2.252 SendAsDenied; a@example.com not allowed to send as b@example.com", NotYet),
        ("DATA", "550 5.4.5 Daily user sending limit exceeded.", NotYet),
        ("RCPT", "450 4.1.1 User unknown", NotYet),
        (
            "RCPT",
            "550 5.1.1 <a@example.com>: Recipient address rejected: unknown in relay recipient table",
            Undeliverable,
        ),
        ("RCPT", "550 No mailbox sender@example.com at relay.example.com", Undeliverable),
        ("RCPT", "552 5.2.2 Mailbox full", Undeliverable),
        ("DATA", "552 5.3.4 Message too big", Undeliverable),
        ("DATA", "554 5.7.1 Message rejected as spam", Undeliverable),
    ],
)
def test_a_refusal_is_final_only_if_the_operator_cannot_mend_it(stage, answer, kind):
    assert type(refusal_at(stage, int(answer[:3]), answer[4:].encode())) is kind
