"""A hosted app's secrets. Each use sees its own values only, and masks both."""

from typing import Literal

from blueprint.runtime.secrets import Secrets
from blueprint.services.logs import mask_in_logs
from blueprint.store.models import App


def eval_secrets(app: App) -> Secrets:
    return _secrets(app, "eval_value", "for evals")


def live_secrets(app: App) -> Secrets:
    return _secrets(app, "live_value", "for live use")


def _secrets(app: App, column: Literal["eval_value", "live_value"], use: str) -> Secrets:
    stored = list(app.secrets.all())
    secrets = Secrets(
        {secret.name: getattr(secret, column) for secret in stored},
        f"{use}. Give it one on the Secrets page.",
        also_masked=[value for secret in stored for value in (secret.eval_value, secret.live_value)],
    )
    mask_in_logs(app.pk, secrets)
    return secrets
