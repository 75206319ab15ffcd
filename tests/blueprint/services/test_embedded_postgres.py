import psycopg

from blueprint.services.postgres import embedded_postgres


def test_a_data_folder_keeps_the_major_version_that_made_it(tmp_path, monkeypatch):
    def start_wanting(major, query):
        monkeypatch.setenv("GREENROOM_POSTGRES_VERSION", major)
        with embedded_postgres(tmp_path, "tests") as url, psycopg.connect(url) as connection:
            return connection.info.server_version // 10000, connection.execute(query).rowcount

    assert start_wanting("15", "create table kept as select 1") == (15, 1)
    assert start_wanting("17", "select from kept") == (15, 1)
