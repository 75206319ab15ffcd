"""Django looks for an app's models here."""

import evals.store.models  # noqa: F401
