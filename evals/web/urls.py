from django.urls import path

from evals.blindspots import views as blind_spots
from evals.build_page import views as drafts
from evals.coverage import views as coverage
from evals.drafting import views as drafting
from evals.jobs import views as jobs
from evals.locking import views as locking
from evals.model_choice import views as model_choice
from evals.sharpen import views as sharpen
from evals.views import cases, comparing, importing, runs, set_history, sets

app_name = "evals"
urlpatterns = [
    path("evals/", sets.index, name="index"),
    path("evals/guide/", sets.guide, name="guide"),
    path("evals/new/", sets.edit, name="new_set"),
    path("evals/import/", importing.import_cases, name="import"),
    path("evals/run-all/", runs.start_all, name="run_all"),
    path("evals/run-all/cost/", sets.cost_of_all, name="cost_of_all"),
    path("evals/jobs/<uuid:job>/progress/", jobs.progress, name="job_progress"),
    path("evals/jobs/<uuid:job>/cancel/", jobs.cancel, name="cancel_job"),
    path("evals/drafts/<uuid:chat>/", drafts.comparison, name="draft_comparison"),
    path("evals/drafts/<uuid:chat>/run/", drafts.start, name="compare_draft"),
    path("evals/jobs/<uuid:job>/sets/<int:number>/cases/<int:case>/", drafts.conversations, name="draft_case"),
    path("evals/lock/<uuid:conversation>/", locking.lock, name="lock"),
    path("evals/draft/", drafting.index, name="draft_set"),
    path("evals/draft/<uuid:job>/accept/", drafting.accept, name="accept_drafted"),
    path("evals/coverage/", coverage.index, name="coverage"),
    path("evals/blind-spots/", blind_spots.index, name="blind_spots"),
    path("evals/blind-spots/<uuid:job>/<int:number>/add/", blind_spots.add_check, name="add_check"),
    path("evals/models/", model_choice.index, name="models"),
    path("evals/sharpen/", sharpen.index, name="sharpen"),
    path("evals/sharpen/<uuid:job>/accept/", sharpen.accept, name="accept_sharpened"),
    path("evals/history/", set_history.index, name="history"),
    path("evals/history/<int:number>/", set_history.detail, name="set_change"),
    path("evals/history/<int:number>/bring-back/", set_history.bring_back, name="bring_back"),
    path("evals/sets/<str:slug>/history/", set_history.index, name="set_history"),
    path("evals/sets/<str:slug>/", sets.detail, name="set"),
    path("evals/sets/<str:slug>/edit/", sets.edit, name="edit_set"),
    path("evals/sets/<str:slug>/import/", importing.import_cases, name="import_into"),
    path("evals/sets/<str:slug>/move/", sets.move, name="move_set"),
    path("evals/sets/<str:slug>/delete/", sets.delete, name="delete_set"),
    path("evals/sets/<str:slug>/run/", runs.start, name="start_run"),
    path("evals/sets/<str:slug>/cases/new/", cases.edit, name="new_case"),
    path("evals/sets/<str:slug>/cases/<int:number>/", cases.edit, name="edit_case"),
    path("evals/sets/<str:slug>/cases/<int:number>/move/", cases.move, name="move_case"),
    path("evals/sets/<str:slug>/cases/<int:number>/delete/", cases.delete, name="delete_case"),
    path("evals/runs/<int:number>/", runs.detail, name="run"),
    path("evals/runs/<int:number>/news/", runs.news, name="run_news"),
    path("evals/runs/<int:number>/download/<str:format>/", runs.download, name="download_run"),
    path("evals/runs/<int:number>/cancel/", runs.cancel, name="cancel_run"),
    path("evals/runs/<int:number>/rescore/", runs.rescore, name="rescore"),
    path("evals/runs/<int:number>/cases/<int:case>/", runs.detail, name="run_case"),
    path("evals/runs/<int:number>/cases/<int:case>/trials/<int:trial>/", runs.detail, name="run_trial"),
    path("evals/runs/<int:number>/cases/<int:case>/trials/<int:trial>/part/", runs.trial_part, name="trial_part"),
    path("evals/runs/<int:number>/compare/", comparing.with_baseline, name="compare_with_baseline"),
    path("evals/compare/<int:before>/<int:after>/", comparing.detail, name="compare"),
]
