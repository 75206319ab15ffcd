from contextlib import nullcontext

from django.apps import AppConfig

from blueprint import extensions


class ChatAgentConfig(AppConfig):
    name = "chat_agent"

    def ready(self) -> None:
        from blueprint.health import worker_heartbeat
        from chat_agent import hosted
        from chat_agent.build_chats import queue
        from chat_agent.store import conversations, rates

        extensions.navigation += [
            extensions.NavigationItem("Build", "build:index", "use"),
            extensions.NavigationItem("Preview as", "preview:chat", "use"),
            extensions.NavigationItem("Executions", "executions:conversations", "use"),
        ]
        extensions.housekeeping += [
            conversations.end_abandoned_turns,
            conversations.offer_turns_again,
            queue.end_abandoned_turns,
            queue.offer_turns_again,
            rates.drop_ended_windows,
        ]
        extensions.setting_checks.append(hosted.site_settings)
        extensions.site_services.append(hosted.serve_models)
        # In this order: a worker says that it is alive only once it can call the model.
        extensions.worker_services += [lambda: nullcontext(hosted.site_models()), worker_heartbeat]
