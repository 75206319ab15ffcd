"""Caps, charges and holds. The scripted model has no price, so 1,000 tokens are a credit."""

from decimal import Decimal
from uuid import uuid4

from blueprint.credits.models import Budget, Charge
from blueprint.credits.rates import Quote

ONE_CREDIT = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}


def usage_page(builder):
    return f"/workspaces/{builder.api.member.workspace.slug}/usage/"


def set_caps(builder, **caps):
    assert "The caps were saved" in builder.post(usage_page(builder), caps).words


def allow(api, credits):

    return Budget.objects.create(workspace=api.member.workspace, allowance=credits).workspace_id


def charges(api):

    return Charge.objects.filter(month__workspace=api.member.workspace)


def spent(api):
    month = api.member.workspace.months.get()
    assert month.credits == sum(charge.credits for charge in charges(api))
    return month.credits


def new_charge(activity="run", **more):

    return Charge(work=uuid4(), activity=activity, is_operators=True, held_by="a worker", **more)


def quote(likely, most):

    return Quote(Decimal(likely), Decimal(most), most * 1_000)
