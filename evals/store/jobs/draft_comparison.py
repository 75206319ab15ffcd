"""The job that runs the evals on both sides of a Build chat's draft."""

from django.db import transaction
from django.db.models import QuerySet

from blueprint.accounts.models import User
from blueprint.queue.models import ACTIVE
from chat_agent.build.chat.landing import locked, sound_review
from chat_agent.build.chat.models import BuildChat
from evals.authoring.draft_comparison import Folders
from evals.store.affording import require_room_for_agent
from evals.store.jobs.kinds import DRAFT_COMPARISON
from evals.store.jobs.queue import cancel_job, queue_job
from evals.store.models import Job


def subject_of(chat: BuildChat) -> str:
    """Identifies the chat and the state of its draft, so that a comparison of an earlier state shows as outdated."""
    return f"{chat.pk}:{chat.review.digest if chat.review else ''}"


def comparisons_of(chat: BuildChat) -> QuerySet[Job]:
    jobs = DRAFT_COMPARISON.jobs_of(chat.app).filter(subject__startswith=f"{chat.pk}:")
    return jobs.defer("input_json", "result_json")


@transaction.atomic
def queue_comparison(chat: BuildChat, user: User, *, seen: str) -> Job:
    """Raises NotNow or CannotRun."""
    chat.app.lock()
    chat = locked(chat)
    review = sound_review(chat, seen)
    folders = Folders(current=chat.start_files, draft=review.files, renames=review.renames)
    require_room_for_agent(chat.app)
    job = queue_job(chat.app, DRAFT_COMPARISON, folders, user, subject_of(chat))
    cancel_comparisons(chat, but=job)
    return job


def cancel_comparisons(chat: BuildChat, but: Job | None = None) -> None:
    for job in comparisons_of(chat).filter(status__in=ACTIVE):
        if job != but:
            cancel_job(job)
