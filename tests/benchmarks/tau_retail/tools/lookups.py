"""Tools that change nothing."""

from tests.benchmarks.tau_retail.tools.records import one, order_document, sql, user_document


def find_user_id_by_email(email):
    rows = sql("select user_id from users where lower(email) = lower(:email) order by position", email=email)
    return one(rows, "user not found")["user_id"]


def find_user_id_by_name_zip(first_name, last_name, zip):
    rows = sql(
        """select user_id from users
           where lower(first_name) = lower(:first) and lower(last_name) = lower(:last) and zip = :zip
           order by position""",
        first=first_name,
        last=last_name,
        zip=zip,
    )
    return one(rows, "user not found")["user_id"]


def get_user_details(user_id):
    return user_document(user_id)


def get_order_details(order_id):
    return order_document(order_id)


def get_product_details(product_id):
    rows = sql("select document from product_documents where product_id = :id", id=product_id)
    return one(rows, "product not found")["document"]


def list_all_product_types():
    rows = sql('select name, product_id from products order by name collate "C"')
    return {row["name"]: row["product_id"] for row in rows}


def think(thought):
    return ""


def transfer_to_human_agents(summary):
    return "Transfer successful"
