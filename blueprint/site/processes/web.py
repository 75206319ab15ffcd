"""The web server: gunicorn, forking from this process, which has the site loaded."""

import logging
from collections.abc import Callable
from datetime import timedelta
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from blueprint.common.loading import collector_paused
from blueprint.services import logs

logger = logging.getLogger(__name__)
_POLLED_BY_MACHINES = ("/healthz", "/metrics")


def serve(host: str, port: int | str, started: Callable[[], None] = lambda: None) -> None:
    with collector_paused():
        import_module(settings.ROOT_URLCONF)
    connections.close_all()
    options = {
        "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
        "threads": 16,
        "graceful_timeout": 3,
        "control_socket_disable": True,
        "logger_class": _Log,
        "when_ready": lambda _: started(),
    }

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> WSGIHandler:
            return WSGIHandler()

    Server().run()


class _Log(Logger):  # type: ignore[misc]
    """Hands gunicorn's lines to the site's own handler."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.setLevel(logging.NOTSET)
        self.error_log.propagate = True

    def access(self, resp: Any, req: Any, environ: dict[str, Any], request_time: timedelta) -> None:
        # Never the query, in which a key can travel as the page to go to next.
        path = environ.get("PATH_INFO")
        method = environ.get("REQUEST_METHOD")
        status = int(str(resp.status)[:3])
        if path not in _POLLED_BY_MACHINES:
            with logs.about(method=method, path=path, status=status, seconds=round(request_time.total_seconds(), 3)):
                logger.info("%s %s %s", method, path, status)
