import psycopg
import pytest

from tests.support.apps import app_files, case
from tests.support.archives import zipped
from tests.support.builder import Builder


@pytest.fixture
def builder(api):
    return Builder(api)


def test_the_example_downloads_and_uploads_again_as_the_same_app(builder):
    assert "“Print shop” was created" in builder.post("/apps/new/", {"start": "example"}).words
    first = builder.api.member.workspace.apps.get()
    download = builder.get(first.url("versions:download"))
    assert "print-shop-v1.zip" in download.headers["Content-Disposition"]

    builder.post("/apps/new/", {"start": "zip"}, files={"zip": download.content})
    assert "landed as v2" in builder.post(first.url("versions:upload"), files={"zip": download.content}).words
    apps = list(builder.api.member.workspace.apps.all())
    assert [(app.slug, app.latest.number, app.published.number) for app in apps] == [
        ("print-shop", 2, 1),
        ("print-shop-2", 1, 1),
    ]
    assert builder.api.get("/apps/print-shop-2/folder") == builder.api.get("/apps/print-shop/folder")
    assert {app.latest.digest for app in apps} == {first.published.digest}
    assert len({frozenset(app.eval_sets.values_list("revision__digest", flat=True)) for app in apps}) == 1


def test_an_app_from_nothing_never_lands_on_another(builder):
    assert "Fill this in." in builder.post("/apps/new/", {"start": "nothing", "name": " ", "role": "no"}).words
    name = "a" * 89 + " shop: #1"
    for _ in range(2):
        builder.post("/apps/new/", {"start": "nothing", "name": name, "role": "no"})
    specs = [app.latest.blueprint.app for app in builder.api.member.workspace.apps.all()]
    assert [(spec.name, list(spec.roles)) for spec in specs] == [(name, ["no"])] * 2


def test_an_upload_names_every_problem_or_why_it_was_not_published(builder):
    broken = {"app.yaml": "name: Shop\nroles: {a: {}}\ntoools: {}\n", "evals/a.yaml": "name: A\ncasess: []\n"}
    page = builder.post("/apps/new/", {"start": "zip"}, files={"zip": zipped(broken)}).words
    assert "app.yaml, line 3:" in page
    assert "evals/a.yaml, line 2:" in page
    assert "Choose a file first" in builder.post("/apps/new/", {"start": "zip"}).words
    assert not builder.api.member.workspace.apps.exists()

    page = builder.post("/apps/new/", {"start": "zip"}, files={"zip": zipped(app_files("select nope;"))}).words
    assert "v1 was not published" in page
    assert "No version is published yet" in builder.get("versions/publish/").words


def test_versions_are_paged_and_a_long_difference_can_be_read_to_its_end(builder, new_account):
    builder.api.push(app_files())
    long = app_files() | {"migrations/3.sql": "".join(f"select {number};\n" for number in range(2500))}
    for _ in range(25):
        builder.api.push(long)
    assert "1–25 of 26" in builder.get("versions/").words
    assert "v1 Pushed Published" in builder.get("versions/?versions=2").words
    assert "They are the same" in builder.get("versions/compare/").words
    assert "2500 added, 0 removed. Only the start is shown" in builder.get("versions/compare/?from=1&to=26").words
    assert "-select 2499;" in builder.get("versions/compare/?from=26&to=1&file=migrations/3.sql&page=2").words
    for query in ("from=x", "to=99", "to=0", "from=" + "9" * 30):
        assert builder.get(f"versions/compare/?{query}").status_code == 404

    outsider = Builder(new_account())
    for name in ("versions:index", "versions:download", "versions:publish", "secrets:index"):
        assert outsider.get(builder.app.url(name)).status_code == 404


def test_deleting_an_app_needs_its_address_and_leaves_no_database(api, postgres):
    api.push(app_files(sets={"a": {"cases": [case("Hi", {"not_sends": "any"})]}}))
    api.run("shop", "a")
    api.preview("Hi")
    name, browser, url = api.app.live_database.name, api.session(), api.page_url("versions/delete-app/")
    assert "to delete the app" in browser.submit(url, slug="Shop!").text
    assert "Deleted “Shop”" in browser.submit(url, slug="shop").text
    with psycopg.connect(postgres) as server:
        left = server.execute("select rolname from pg_roles union select datname from pg_database").fetchall()
    assert (api.get("/apps")["count"], [each for (each,) in left if each.startswith(name)]) == (0, [])


def test_a_name_stays_text_in_a_downloads_header(api):
    slug = api.push(app_files(name='é"; filename=run.exe\u2028X: y'))["slug"]
    answer = api.session().get(api.page_url("versions/download/", slug))
    assert answer.headers["Content-Disposition"] == "attachment; filename*=utf-8''%C3%A9-filenamerunexe-x-y-v1.zip"
