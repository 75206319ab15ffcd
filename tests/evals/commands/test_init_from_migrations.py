from blueprint.spec.folder import parse_blueprint, read_folder, write_folder

PROJECT = {
    "package.json": "{}",
    "prisma/migrations/20240101_init/migration.sql": 'CREATE TABLE "Book" (id serial primary key, title text);',
    "prisma/migrations/migration_lock.toml": 'provider = "postgresql"',
}


def test_an_app_is_made_around_a_projects_migrations_with_tools_and_no_model(greenroom, model, tmp_path):
    write_folder(tmp_path / "project", PROJECT)
    command = ("init", tmp_path / "book-club", "--migrations", tmp_path / "project", "--table")
    misspelt = greenroom(*command, "books")
    assert (misspelt.returncode, "Book" in misspelt.stderr, (tmp_path / "book-club").exists()) == (2, True, False)
    assert greenroom(*command, "Book").returncode == 0
    blueprint = parse_blueprint(read_folder(tmp_path / "book-club"))
    assert (blueprint.app.name, list(blueprint.app.tools)) == (
        "Book club",
        ["get_book", "list_book", "create_book", "update_book"],
    )
    assert ([step.file for step in blueprint.migrations], model.requests) == (
        ["migrations/20240101_init/migration.sql"],
        [],
    )


def test_migrations_can_stay_where_they_are_and_an_empty_folder_is_refused(greenroom, tmp_path):
    write_folder(tmp_path, {"migrations/1.sql": "create table a ()", "empty/notes.txt": ""})
    refused = greenroom("init", tmp_path / "new", "--migrations", tmp_path / "empty")
    assert (refused.returncode, "no SQL migrations" in refused.stderr) == (2, True)
    assert greenroom("init", tmp_path, "--migrations", tmp_path / "migrations").returncode == 0
    assert len(parse_blueprint(read_folder(tmp_path)).migrations) == 1
