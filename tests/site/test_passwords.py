from playwright.sync_api import expect


def test_setting_a_password_and_signing_in_with_it(api, page):
    page.get_by_text("Account", exact=True).click()
    page.get_by_role("link", name="Set a password").click()
    for box in page.locator("input[type=password]").all():
        box.fill("a long enough phrase")
    page.get_by_role("button", name="Save password").click()
    page.get_by_text("Account", exact=True).click()
    page.get_by_role("button", name="Sign out").click()

    for password, heading in (("wrong", "Sign in"), ("a long enough phrase", "Your apps")):
        page.get_by_label("Email").fill(api.member.user.email)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
