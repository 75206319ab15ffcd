from django.apps import AppConfig

from blueprint import extensions
from chat_agent.extensions import ConversationAction, conversation_actions


class EvalsConfig(AppConfig):
    name = "evals"

    def ready(self) -> None:
        from evals import first_run
        from evals.jobs import queue
        from evals.store import gate, sets, sweeper

        extensions.navigation.append(extensions.NavigationItem("Evals", "evals:index", "blueprint"))
        extensions.seedings.append(sets.seedings_of)
        extensions.folder_sections.append(sets.EvalsSection())
        extensions.version_landed.append(gate.run_on_landing)
        extensions.publishing_requirements.append(gate.required_sets)
        extensions.housekeeping += [sweeper.end_abandoned_trials, sweeper.offer_again, sweeper.drop_leftovers]
        extensions.housekeeping += [queue.end_abandoned_jobs, queue.offer_jobs_again]
        extensions.example_loaded.append(first_run.run_and_print)
        conversation_actions.append(ConversationAction("Lock this with an eval", "lock", "evals:lock"))
