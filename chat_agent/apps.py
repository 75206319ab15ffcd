from django.apps import AppConfig

from blueprint import extensions


class ChatAgentConfig(AppConfig):
    name = "chat_agent"

    def ready(self) -> None:
        from blueprint.health import worker_heartbeat
        from blueprint.tasks import crew_on_duty
        from blueprint.work.kinds import work_kinds
        from blueprint.work.sweeper import end_abandoned_work
        from chat_agent import hosted, tasks
        from chat_agent.store import broken_turns, rates, renames

        extensions.navigation += [
            extensions.NavigationItem("Build", "build:index", "use"),
            extensions.NavigationItem("Preview as", "preview:chat", "use"),
            extensions.NavigationItem("Executions", "executions:conversations", "use"),
        ]
        extensions.housekeeping += [end_abandoned_work, broken_turns.start_recoveries, rates.drop_ended_windows]
        extensions.site_restored.append(broken_turns.recover_after_restore)
        extensions.workspace_navigation.insert(-1, extensions.WorkspaceTab("Models", "workspace_models:index"))
        extensions.version_landed.append(renames.follow_landing)
        extensions.renames_published.append(renames.follow_publication)
        work_kinds.extend([tasks.TURNS, tasks.BUILD_TURNS])
        extensions.setting_checks.append(hosted.operators_settings)
        extensions.site_services.append(hosted.serve_models)
        # In this order: a worker says that it is alive only once it can call the model.
        extensions.worker_services += [hosted.operators_models_loaded, worker_heartbeat, crew_on_duty]
