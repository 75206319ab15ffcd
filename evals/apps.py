from django.apps import AppConfig

from blueprint import extensions


class EvalsConfig(AppConfig):
    name = "evals"

    def ready(self) -> None:
        from evals import first_run
        from evals.store import sets, sweeper

        extensions.navigation.append(extensions.NavigationItem("Evals", "evals:index", "blueprint"))
        extensions.seedings.append(sets.seedings_of)
        extensions.folder_sections.append(sets.EvalsSection())
        extensions.housekeeping += [sweeper.end_abandoned_trials, sweeper.offer_again, sweeper.drop_leftovers]
        extensions.example_loaded.append(first_run.run_and_print)
