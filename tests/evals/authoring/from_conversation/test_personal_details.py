"""Phone numbers, streets and names in free text are replaced, and ids, amounts and dates are not."""

import subprocess
import sys

import pytest

from blueprint.runtime.app import Caller
from blueprint.spec.folder import parse_blueprint
from evals.authoring.from_conversation.people import People
from evals.authoring.from_conversation.replacing import Replacer
from evals.authoring.from_conversation.stand_ins import ordinary_words, propose_replacements
from tests.support.apps import app_files

BLUEPRINT = parse_blueprint(app_files(agent={"instructions": "Our shop is at 4 Mill Road."}))


def replaced(value, zone="Europe/Lisbon"):
    people = People(zone)
    people.read(value)
    return Replacer(propose_replacements(people, BLUEPRINT, str(value)), ordinary_words(BLUEPRINT)).value(value)


@pytest.mark.parametrize(
    ("zone", "value", "private"),
    [
        ("Europe/Lisbon", "Sou eu: 912 345 678.", "345"),
        ("Europe/Lisbon", "It is 912345678 or 21 234 5678", "345|234"),
        ("Portugal", {"notes": "912-345-678"}, "345"),
        ("Europe/Lisbon", ["Use 912 345 678", {"to": "912345678"}], "345"),
        ("UTC", "Use 912 345 678", "345"),
        ("Europe/Oslo", "Bruk 406 12 345", "345"),
        ("Europe/Paris", "C'est le 06.12.34.56.78", "34.56"),
        ("Asia/Calcutta", "Use 98765 43210", "43210"),
        ("US/Eastern", "Use 4158675309", "867"),
        ("UTC", "Send it to 221B Baker Street, London. Yes, baker street.", "Baker|baker"),
        ("UTC", "i live at 12 old kent road", "kent"),
        ("UTC", "1600 N. Pennsylvania Ave NW, or 350 5th Avenue", "Pennsylvania|5th"),
        ("UTC", "Moro na Rua das Flores 12, 1200-195 Lisboa", "Flores"),
        ("UTC", "8 rue de la Paix; Via Garibaldi 10; Calle de Alcalá, 4", "Paix|Garibaldi|Alcalá"),
        ("UTC", "Goethestraße 5, Berliner Straße 7 or Keizersgracht 12", "Goethe|Berliner|Keizers"),
        ("UTC", {"shipping_address": "Flat 2, Rose Cottage, York", "address_line1": "Na Příkopě 3"}, "Rose|Příkopě"),
        ("UTC", "Invite Ana Silva <as77@corp.test>", "Ana|Silva"),
        ("UTC", "Add Nuno da Costa (boss@corp.test) and bo@corp.test (Ulf Ek)", "Nuno|Costa|Ulf|Ek"),
        ("UTC", "Book for Priya Nair, pn@corp.test", "Priya|Nair"),
        ("UTC", "I am José O'Brien and you can write to me on jobrien@corp.test", "José|Brien"),
        ("UTC", "add ana silva ana.silva@corp.test", "ana|silva"),
        ("UTC", ["For Ana Silva, as@corp.test", {"tickets": {"name": "Ana Silva"}}], "Ana|Silva"),
        ("UTC", ["For Ana Silva <as@corp.test>", {"requested_for": "Ana Silva"}], "Ana|Silva"),
        ("UTC", ["Go to 12 Baker Street", {"pickup": "Baker Street"}], "Baker"),
        ("UTC", ["Call me on 4158675309", {"callback": "4158675309"}], "867"),
        ("Europe/Lisbon", ["It is 912 345 678", {"callback": "912345678"}], "345"),
        ("UTC", "Tom Weller's email is t1@corp.test. I'm Bo Ekman, and my email is b@corp.test", "Weller|Ekman"),
        ("UTC", "invite ana silva <as@corp.test>", "ana|silva"),
        ("UTC", "| **Wei Chen** | w@corp.test |", "Wei|Chen"),
        ("UTC", {"title": "Ana Silva", "reply_to": "ana.silva@corp.test"}, "Ana|Silva"),
    ],
)
def test_a_personal_detail_is_replaced(zone, value, private):
    result = str(replaced(value, zone))
    assert [word for word in private.split("|") if word in result] == []


@pytest.mark.parametrize(
    ("zone", "value"),
    [
        ("Europe/Lisbon", "Order 912345678, invoice no. 213 456 789, #934567812 and NIF 234567891"),
        ("Europe/Lisbon", "It costs €912 345 678, or 213 456 789 EUR, or 912 345 678,50, or 250 000 000"),
        ("Europe/Lisbon", ["Where is 912 345 678?", {"id": "912345678"}, "And 213456789?", {"parcel": "213456789"}]),
        ("Europe/Lisbon", ["Set it to 912 345 678", {"limit": 912345678}]),
        ("Europe/Copenhagen", "On 20270301, 21.03.2027, 01-03-2027 or in 2026-2027, for 45 120 500"),
        ("America/New_York", ["Call about order 4158675309", {"reference": "415-867-5309"}]),
        ("UTC", ["Order 2 Hard Drive units", {"product": "Hard Drive"}]),
        ("UTC", ["Book 1 Tennis Court", {"facilities": {"name": "Tennis Court"}}]),
        ("UTC", "It is 2 miles down the road. Via Email, 3 times. Come to 4 Mill Road. Job 7 Will Close."),
        ("UTC", {"ip_address": "10.0.0.1", "web_address": "https://a.test/1", "address": "same as billing"}),
    ],
)
def test_ids_amounts_dates_and_things_stay(zone, value):
    assert replaced(value, zone) == value


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ("High priority: 12 High Street", "High priority: 12 "),
        ("Invite Ana Silva <as@corp.test>", "Invite "),
        ("Forward Ana Silva <ana@corp.test>", "Forward "),
        ("Mark it done, and tell mark@corp.test", "Mark it done"),
        ("Status: Confirmed (ana@corp.test)", "Confirmed"),
        (["File it under Repairs for repairs@corp.test", {"queue": "Repairs"}], "under Repairs"),
        ("On Monday, ana@corp.test", "On Monday, "),
        ("Ask Customer Support (support@corp.test)", "Ask Customer Support ("),
        (["Send the Blue Mug, ana@corp.test", {"product": "Blue Mug"}], "Send the Blue Mug, "),
    ],
)
def test_the_words_around_a_detail_stay(value, kept):
    assert kept in str(replaced(value))


def test_a_locked_set_holds_no_detail_and_its_replay_holds(talk):
    sql = "create table visits (id bigint primary key, note text, owner text);"
    add = {
        "roles": ["client"],
        "parameters": {"id": {"type": "integer"}, "note": {"type": "string"}},
        "sql": "insert into visits values (:id, :note, :me.email) returning *",
    }
    caller = Caller("client", "Kept@Corp.test")
    conversation = talk(caller, "select 1", sql=sql, tools={"add": add}, timezone="Europe/Lisbon")
    conversation.say("Ana Silva <as@corp.test>, 912 345 678, Rua das Flores 12, as 213456789")
    conversation.call("add", id=213456789, note="Ana: 912345678")
    form = conversation.review()
    case, spec = form.read(is_new=True)
    saved = str(spec.as_data())
    assert [word for word in ("Ana", "Silva", "corp", "345 678", "912345678", "Flores") if word in saved] == []
    assert "213456789" in spec.name
    assert form.review.objections == {}
    assert case.user.email.islower(), "no seeded row has its capitals, so a run would lower it"


def test_the_phone_library_is_not_loaded_at_start():
    script = "import sys, evals.authoring.from_conversation.form; sys.exit('phonenumbers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
