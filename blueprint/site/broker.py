"""BROKER_URL, as Celery is to be given it."""

import re

_VERIFIED = "ssl_cert_reqs=required&ssl_check_hostname=true"


def celery_url(broker_url: str) -> str:
    """Left to itself, Celery checks no certificate. The operator's own options come last, and so win."""
    url = re.sub("^valkey", "redis", broker_url)
    if not url.startswith("rediss://"):
        return url
    # In the address, because any `ssl_` option there makes Celery ignore its TLS setting.
    address, _, options = url.partition("?")
    return f"{address}?{_VERIFIED}&{options}".removesuffix("&")
