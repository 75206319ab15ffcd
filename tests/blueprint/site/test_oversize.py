"""A request that is too large."""

import requests


def test_an_oversize_push_or_upload_is_refused_in_words(api):
    """Over real HTTP, on which a client that is still sending could miss the answer."""
    body = bytes(100_000_001)
    pushed = requests.post(f"{api.site.url}/api/v1/apps", body, headers={"Authorization": f"Bearer {api.token}"})
    uploaded = requests.post(api.page_url("versions/upload"), data=body, timeout=60)
    assert (pushed.status_code, uploaded.status_code) == (413, 413)
    assert "at most 100 MB" in pushed.json()["detail"]
    assert "at most 100 MB" in uploaded.text
