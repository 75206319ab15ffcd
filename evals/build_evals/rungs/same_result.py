from evals.build_evals.built import Built
from evals.build_evals.records import Blank, Verdict


class PagePath:
    def __init__(self, server_url: str) -> None: ...

    def close(self) -> None: ...


def same_on_the_page(built: Built, page: PagePath) -> Verdict | Blank:
    return Blank(blank="Not yet.")
