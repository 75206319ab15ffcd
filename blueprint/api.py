"""Routes for apps and their folders."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Router, Schema, Status
from ninja.pagination import paginate

from blueprint.accounts.bearer import TokenRequest
from blueprint.models import App
from blueprint.versions import export_folder, push_folder

router = Router(tags=["apps"])


class AppOut(Schema):
    slug: str
    name: str
    version: int

    @staticmethod
    def resolve_version(app: App) -> int:
        return app.latest.number


class Folder(Schema):
    files: dict[str, str]


class Push(Folder):
    slug: str | None = None
    prune: bool = False


class Pushed(Schema):
    slug: str
    version: int
    notes: list[str]


def app_of(request: TokenRequest, slug: str) -> App:
    return get_object_or_404(request.auth.workspace.apps, slug=slug.replace("\x00", ""))


@router.get("/apps", response=list[AppOut])
@paginate
def list_apps(request: TokenRequest) -> QuerySet[App]:
    return request.auth.workspace.apps.all()


@router.post("/apps", response={201: Pushed})
def push_app(request: TokenRequest, body: Push) -> Status[Pushed]:
    """Land a folder as a new app, or as the next version of the app of that slug."""
    pushed = push_folder(request.auth, body.files, note="Pushed", slug=body.slug, prune=body.prune)
    return Status(201, Pushed(slug=pushed.app.slug, version=pushed.version.number, notes=pushed.notes))


@router.get("/apps/{app}/folder", response=Folder)
def pull_app(request: TokenRequest, app: str) -> Folder:
    return Folder(files=export_folder(app_of(request, app)))
