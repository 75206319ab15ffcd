"""Turns tau-bench's nested documents into rows."""

import json
from collections import defaultdict

from tests.benchmarks.tau_retail.data import read_json


def seed_sql(data_dir):
    tables = defaultdict(list)
    for table, row in _rows(read_json(data_dir, "retail_db")):
        tables[table].append(row)
    return "".join(_insert(table, rows) for table, rows in tables.items())


def _rows(database):
    """Each table first appears after those that it refers to."""
    for position, (user_id, user) in enumerate(database["users"].items()):
        person = {"user_id": user_id, "email": user["email"], "position": position}
        yield "users", person | user["name"] | user["address"]
        for method_id, method in user["payment_methods"].items():
            details = _pick(method, "source", "brand", "last_four", "balance")
            yield "payment_methods", {"payment_method_id": method_id, "user_id": user_id} | details
    for product_id, product in database["products"].items():
        yield "products", _pick(product, "product_id", "name")
        for variant in product["variants"].values():
            yield "variants", {"product_id": product_id} | variant
    for position, order in enumerate(database["orders"].values()):
        yield "orders", _pick(order, "order_id", "user_id", "status") | order["address"] | {"position": position}
        parts = {
            "order_lines": [_pick(line, "item_id", "price") for line in order["items"]],
            "fulfillments": [
                {"tracking_ids": parcel["tracking_id"], "item_ids": parcel["item_ids"]}
                for parcel in order["fulfillments"]
            ],
            "payment_history": order["payment_history"],
        }
        for table, rows in parts.items():
            for index, row in enumerate(rows):
                yield table, {"order_id": order["order_id"], "position": index} | row


def _pick(record, *keys):
    return {key: record.get(key) for key in keys}


def _insert(table, rows):
    columns = list(rows[0])
    values = ",\n".join(f"({', '.join(_literal(row[column]) for column in columns)})" for row in rows)
    return f"insert into {table} ({', '.join(columns)}) values\n{values};\n"


def _literal(value):
    if isinstance(value, list):
        value = "{" + ",".join(map(json.dumps, value)) + "}"
    elif isinstance(value, dict):
        value = json.dumps(value)
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else json.dumps(value)
