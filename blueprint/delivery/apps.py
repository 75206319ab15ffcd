from django.apps import AppConfig

from blueprint.store import extensions


class DeliveryConfig(AppConfig):
    name = "blueprint.delivery"

    def ready(self) -> None:
        from blueprint.delivery import attempts, mail, metrics, renames, restored, sweeper, users
        from blueprint.store import rename_notices

        extensions.navigation += [
            extensions.NavigationItem("Users", "users:index", "manage"),
            extensions.NavigationItem("Webhooks", "webhooks:index", "manage"),
        ]
        extensions.metrics.append(metrics.deliveries)
        extensions.site_restored.append(restored.hold_waiting_messages)
        extensions.publishing_warnings.append(users.stranded_by)
        extensions.publishing_warnings.append(rename_notices.publishing_warnings)
        extensions.publishing_notes.append(renames.who_follows)
        extensions.renames_published.append(renames.follow_publication)
        extensions.setting_checks.append(mail.mail_server)
        extensions.housekeeping += [sweeper.offer_due_deliveries, sweeper.offer_outboxes, sweeper.drop_expired_links]
        extensions.housekeeping.append(attempts.give_up_on_unfinished_attempts)
