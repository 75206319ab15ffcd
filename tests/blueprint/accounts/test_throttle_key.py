from blueprint.web.accounts.adapter import AccountAdapter


def test_allauth_still_counts_wrong_passwords_by_the_private_method_that_we_override(monkeypatch):
    keys = []
    monkeypatch.setattr("allauth.account.adapter.ratelimit.consume", lambda *_, key, **__: keys.append(key) or True)
    AccountAdapter().pre_authenticate(None, email="Dana@Example.com")
    assert keys == ["dana@example.com"]
