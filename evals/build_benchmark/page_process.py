"""Lands drafts as the Build page does, for `rungs/same_result.py`. It answers each line of JSON with one."""

import json
import sys
from importlib import import_module

from django.conf import settings

from blueprint.site.startup import django_site


def main() -> None:
    with django_site():
        # The site's own database is a throwaway one, whose role cannot make the databases that prove a draft.
        settings.TRIAL_DATABASE_URL = json.loads(input())
        landing = import_module("evals.build_benchmark.page_landing")
        print("null", flush=True)
        for line in sys.stdin:
            print(json.dumps(landing.land_on_a_new_app(**json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
