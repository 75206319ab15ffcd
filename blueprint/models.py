"""Django looks for an app's models here."""

import blueprint.store.models  # noqa: F401
