"""A live user's row in `auth.users` never costs them the rows that they have."""

import threading

from blueprint.runtime.app import Caller
from blueprint.runtime.http.web_settings import WebSettings
from blueprint.runtime.live.live_data import LiveApp
from blueprint.runtime.postgres.databases import leased
from blueprint.runtime.secrets import Secrets
from blueprint.spec.folder import parse_blueprint
from tests.support.apps import app_files

OLD_ID = "00000000-0000-0000-0000-00000000000a"
SQL = f"""
create table people (number serial, id uuid, email text);
insert into people (id, email) values ('{OLD_ID}', 'by.id@example.com'), (null, 'by.number@example.com');
insert into auth.users (email) values ('Known@example.com');
create function welcome() returns trigger language plpgsql as $$ begin
    if new.email ^@ 'refused' then raise exception 'A name is needed'; end if;
    insert into people (id, email) values (new.id, new.email); return new;
end $$;
create trigger welcome after insert on auth.users for each row execute function welcome();
"""
ROLES = {
    "client": {"profile": "select id from people where email = :me.email"},
    "manager": {"profile": "select number as id from people where email = :me.email"},
}


def test_sign_up_triggers_fire_only_for_someone_new(postgres):
    names = {"by.id": "client", "by.number": "manager", "known": "client", "refused": "client", "new": "gone"}
    people = [Caller(role, f"{name}@example.com") for name, role in names.items()]
    blueprint = parse_blueprint(app_files(SQL, roles=ROLES))
    with (
        leased(postgres) as lease,
        LiveApp(blueprint, lease.create(), Secrets({}, ""), WebSettings(), threading.Event()) as app,
    ):
        app.migrate()
        app.start()
        app.add_accounts(people * 2)

        def names_in(table):
            return [row["email"].partition("@")[0] for row in app.read(f"select email from {table}", people[2])]

        assert names_in("auth.users") == ["Known", "by.id", "by.number", "refused", "new"]
        assert names_in("people") == ["by.id", "by.number", "new"]
        assert app.read("select id from auth.users where email ^@ 'by.id'", people[2]) == [{"id": OLD_ID}]
