import pytest
from hypothesis import given
from hypothesis import strategies as st

from blueprint.spec.folder import parse_blueprint
from evals.authoring.from_conversation.people import People
from evals.authoring.from_conversation.replacing import Replacement, Replacer
from evals.authoring.from_conversation.stand_ins import ordinary_words, propose_replacements
from tests.support.apps import app_files

BLUEPRINT = parse_blueprint(app_files())
REPLACER = Replacer(
    [
        Replacement("José O'Brien", "Kai O'Roe"),
        Replacement("Will Price", "Eli Sato"),
        Replacement("Ada Lee", "Mia Orr"),
        Replacement("山田", "Ito"),
        Replacement("jose@corp.test", "kai@example.com"),
        Replacement("lee@example.com", "lee@example.com"),
        Replacement("+44 7911 123456", "+44 7700 900123"),
    ],
    ordinary_words(BLUEPRINT),
)


@pytest.mark.parametrize(
    ("written", "replaced"),
    [
        ("JOSE o’brien, or just josé's", "KAI o’roe, or just kai's"),
        ("O'Brien, José <Jose@CORP.test>.", "O'Roe, Kai <Kai@example.com>."),
        (r'{"note": "Hi\nJos\u00e9"}', r'{"note": "Hi\nKai"}'),
        ("/?q=find+jose%40corp.test&n=Jos%C3%A9%20O%27Brien", "/?q=find+kai%40example.com&n=Kai%20O%27Roe"),
        (
            "(07911) 123-456, +447911123456 or %2B44%207911%20123456",
            "(07700) 900-123, +447700900123 or %2B44%207700%20900123",
        ),
        ("job 1042 07911123456, not 79111234567", "job 1042 07700900123, not 79111234567"),
        ("Will you tell Will the price? will price asks", "Will you tell Eli the price? eli sato asks"),
        ("Lee wrote to lee@example.com from ada_lee.pdf", "Orr wrote to lee@example.com from mia_orr.pdf"),
        ("Canada 0ada0000-0000-4000-8000-000000000000", "Canada 0ada0000-0000-4000-8000-000000000000"),
        ("私は山田です", "私はItoです"),
    ],
)
def test_a_value_is_replaced_however_it_is_spelt(written, replaced):
    assert REPLACER.text(written) == replaced


def test_in_sql_only_values_are_replaced():
    script = """insert into "Ada" (ada, n) values ('José O''Brien', 447911123456); -- for Ada"""
    assert REPLACER.sql(script) == """insert into "Ada" (ada, n) values ('Kai O''Roe', 447700900123); -- for Mia"""


@given(st.text(alphabet="%\\u0e9C3A nx@.+1'é", max_size=40))
def test_text_that_names_nobody_is_left_exactly_as_it_is(text):
    assert REPLACER.text(text) == text


def test_people_are_told_from_things():
    people = People()
    people.read({"name": "Rose Bouquet", "sku": "123-456", "made": "2027-03-01 09:00:00+00"}, holder="products")
    people.read({"name": "Acme Paper", "email": "sales@acme.test", "contact": "Bo Ek"}, holder="suppliers")
    people.read({"name": "Ana Sá", "mobile": "912345678", "status": "new"}, holder="pessoas")
    people.read({"guestNames": '{Ulf,"Li Na"}', "extra": '{"driver": {"name": "Taj"}}'}, holder="bookings")
    people.read({"name": "Wanda"}, holder="find_customer")
    people.read({"name": "Gift card"}, holder="add_customer_product")
    for name, tool in (("Vic Oduya", "book_table"), ("Blue Mug", "get_price"), ("Red Mug", "add_product")):
        people.read_name_argument(name, tool, stored={"Blue Mug"})
    people.read({"paid_by": "card", "approved_by": "Xin"})
    people.read("Order 20270301 of 1 250 000 is late. Call me on 98765 43210, or (415) 867-5309.")
    assert list(people.names) == ["Bo Ek", "Ana Sá", "Ulf", "Li Na", "Taj", "Wanda", "Vic Oduya", "Xin"]
    assert list(people.phones) == ["912345678", "98765 43210", "(415) 867-5309"]


def test_stand_ins_are_distinct_fictional_and_alike_where_the_originals_were():
    people = People()
    people.read([{"name": f"Pia {a}{b}x", "email": f"pia@{a}{b}.test"} for a in "ABCDEFGHIJ" for b in "aeiouy"])
    people.read(["dana@example.com", "+1 415 867 5309", "(415) 867-5309", "07911 123456", "+351 912 345 678"])
    chosen = {each.original: each.stand_in for each in propose_replacements(people, BLUEPRINT, "")}
    assert len(set(chosen.values())) == len(chosen) == 124
    assert chosen.pop("dana@example.com") == "dana@example.com", "a tool notifies this address"
    first_name = chosen["Pia Aax"].split()[0]
    assert chosen["Pia Bex"].startswith(f"{first_name} ")
    assert (chosen["pia@aa.test"], chosen["pia@jy.test"]) == tuple(
        f"{first_name.lower()}@{domain}" for domain in ("example.com", "mail59.example")
    )
    phones = [chosen[phone][:-2] for phone in ("+1 415 867 5309", "07911 123456", "+351 912 345 678")]
    assert phones == ["+1 202 555 01", "07700 9000", "+351 555 550 1"]
