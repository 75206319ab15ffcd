from django.apps import AppConfig

from blueprint.store import extensions


class CreditsConfig(AppConfig):
    name = "blueprint.credits"

    def ready(self) -> None:
        from blueprint.credits import caps, ledger

        extensions.workspace_navigation.insert(-1, extensions.WorkspaceTab("Usage", "usage:index"))
        extensions.housekeeping.append(ledger.release_dead_workers_holds)
        extensions.setting_checks.extend([caps.usual_allowance, caps.shared_allowance])
