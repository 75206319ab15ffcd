from django.apps import AppConfig

from blueprint.store import extensions


class EvalsConfig(AppConfig):
    name = "evals"

    def ready(self) -> None:
        from blueprint.queue.kinds import work_kinds
        from blueprint.store.databases import prepare_template
        from chat_agent.build.chat import extensions as chat_extensions
        from chat_agent.conversations.extensions import ConversationAction, conversation_actions
        from evals.authoring.build_actions.part import EVALS_PART
        from evals.results.renames import renamed_files
        from evals.store import first_run, gate, metrics, retention, set_history, sets, sweeper, tasks
        from evals.store.jobs import draft_comparison
        from evals.store.jobs.blind_spots import BLIND_SPOTS
        from evals.store.jobs.generate import GENERATE
        from evals.store.jobs.kinds import job_kinds
        from evals.store.jobs.model_choice import MODEL_CHOICE
        from evals.store.jobs.sharpen import SHARPEN
        from evals.store.renames import passages_in_sets
        from evals.web.views import build_panels, fix_in_build

        extensions.navigation.append(extensions.NavigationItem("Evals", "evals:index", "blueprint"))
        extensions.metrics.append(metrics.runs)
        extensions.setting_checks.append(retention.cutoffs)
        extensions.housekeeping.append(retention.Retention().delete_some)
        extensions.seedings.append(sets.seedings_of)
        extensions.rename_followers.append(renamed_files)
        extensions.passage_finders.append(passages_in_sets)
        extensions.set_names.append(sets.names_in)
        extensions.folder_sections.append(sets.EvalsSection())
        extensions.version_landed += [set_history.attribute_to, gate.run_on_landing, prepare_template]
        extensions.publishing_requirements.append(gate.required_sets)
        extensions.housekeeping += [sweeper.drop_leftovers]
        work_kinds.extend([tasks.TRIALS, tasks.JOBS])
        extensions.example_loaded.append(first_run.run_and_print)
        conversation_actions.append(ConversationAction("Lock this with an eval", "lock", "evals:from_conversation"))
        chat_extensions.build_parts.append(EVALS_PART)
        chat_extensions.build_handovers.append(fix_in_build.handover_of)
        chat_extensions.draft_panels.append(build_panels.comparison)
        chat_extensions.landed_panels.append(build_panels.sets_to_run)
        chat_extensions.build_closed.append(draft_comparison.cancel_comparisons)
        job_kinds.update(
            (kind.name, kind) for kind in (draft_comparison.DRAFT_COMPARISON, BLIND_SPOTS, MODEL_CHOICE, SHARPEN)
        )
        job_kinds[GENERATE.name] = GENERATE
