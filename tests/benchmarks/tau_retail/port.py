"""tau-bench retail as an app folder. The rows that it starts with are in `seed.seed_sql`."""

from pathlib import Path

from blueprint.spec.yaml.writer import write_yaml
from tests.benchmarks.tau_retail.data import read_json
from tests.benchmarks.tau_retail.tools import tool_body

ROLE = "customer"
STEP_LIMIT = 30
# tau-bench accepts these when blank. Greenroom does so only for a parameter that has a default.
MAY_BE_BLANK = {"address1", "address2", "city", "state", "country", "zip"}


def app_files(data_dir):
    """The blueprint: text by its path in the folder."""
    tools = [entry["function"] for entry in read_json(data_dir, "retail_tools")]
    app = {
        "version": 1,
        "name": "tau-bench retail",
        # One step more, because a turn here still needs a reply after a transfer.
        "agent": {"instructions": read_json(data_dir, "retail_policy")["policy"], "max_steps": STEP_LIMIT + 1},
        "roles": {ROLE: {"user": {"email": "customer@example.com"}}},
        "tools": {tool["name"]: _tool(tool) for tool in tools},
    }
    migrations = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
    return {"app.yaml": write_yaml(app)} | {f"migrations/{path.name}": path.read_text() for path in migrations}


def _tool(tool):
    parameters = {
        name: schema | ({"default": None} if name in MAY_BE_BLANK else {})
        for name, schema in tool["parameters"]["properties"].items()
    }
    return {"description": tool["description"], "parameters": parameters, "python": tool_body(tool["name"])}
