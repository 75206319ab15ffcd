"""An app made of the migrations that a test gives."""

from textwrap import dedent

from blueprint.spec.folder import parse_blueprint
from blueprint.spec.yaml.writer import write_yaml


def blueprint_of(files, **parts):
    app = {"name": "Shop", "roles": {"client": {"user": {"email": "dana@example.com"}}}} | parts
    inside = {f"migrations/{name}": dedent(text) for name, text in files.items()}
    return parse_blueprint({"app.yaml": write_yaml(app)} | inside)
