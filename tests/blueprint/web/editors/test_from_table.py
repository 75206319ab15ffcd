"""Tools that are made from a table."""

from playwright.sync_api import expect

from tests.support.apps import app_files


def test_the_tools_page_offers_tools_for_a_table(api, page):
    api.push(
        app_files(sql="create table notes (id serial primary key, client_id integer references clients, body text)")
    )
    page.goto(api.page_url("blueprint/tools/"))
    page.get_by_role("link", name="From a table").click()
    page.get_by_label("Table", exact=True).select_option("notes")
    expect(page.get_by_text("get_note")).to_be_visible()
    page.get_by_label("Rows that they reach").select_option("client_id")
    expect(page.get_by_text("Add one note of the user's own.")).to_be_visible()
    page.get_by_label("Update").uncheck()
    page.get_by_role("button", name="Add tools").click()
    expect(page.get_by_text("needs a profile query")).to_contain_text("manager")
    tools = api.app.latest.blueprint.app.tools
    assert (list(tools)[-3:], "client_id = :me.id" in tools["get_note"].sql) == (
        ["get_note", "list_notes", "create_note"],
        True,
    )
