"""Keeps apps' secrets out of the log, tracebacks included."""

import logging

from blueprint.runtime.secrets import Secrets

_loaded: dict[int, Secrets] = {}


def mask_in_logs(app_id: int, secrets: Secrets) -> None:
    _loaded[app_id] = secrets


class MaskingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for secrets in list(_loaded.values()):
            text = secrets.mask_text(text)
        return text
