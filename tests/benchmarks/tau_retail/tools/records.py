"""Steps that several tools share."""


def sql(query, /, **values):
    raise NotImplementedError("The sandbox supplies this.")


def one(rows, refusal):
    if not rows:
        raise ValueError(refusal)
    return rows[0]


def order_document(order_id):
    rows = sql("select document from order_documents where order_id = :id", id=order_id)
    return one(rows, "order not found")["document"]


def user_document(user_id):
    rows = sql("select document from user_documents where user_id = :id", id=user_id)
    return one(rows, "user not found")["document"]


def order_to_change(order_id, status, verb):
    order = one(sql("select * from orders where order_id = :id", id=order_id), "order not found")
    if order["status"] != status:
        raise ValueError(f"non-{status} order cannot be {verb}")
    return order


def lines_of(order_id):
    return sql(
        """select position, item_id, product_id, l.price from order_lines l join variants using (item_id)
           where order_id = :id order by position""",
        id=order_id,
    )


def history_of(order_id):
    return sql("select * from payment_history where order_id = :id order by position", id=order_id)


def owners_method(order, payment_method_id):
    rows = sql(
        "select * from payment_methods where user_id = :owner and payment_method_id = :id",
        owner=order["user_id"],
        id=payment_method_id,
    )
    return one(rows, "payment method not found")


def require_balance(method, amount, purpose):
    if method["source"] == "gift_card" and method["balance"] < amount:
        raise ValueError(f"insufficient gift card balance to pay for the {purpose}")


def record_transaction(order_id, kind, amount, payment_method_id):
    sql(
        """insert into payment_history select :id, count(*), :kind, :amount, :method
           from payment_history where order_id = :id;
           update payment_methods set balance = balance + :credit
           where payment_method_id = :method and source = 'gift_card'""",
        id=order_id,
        kind=kind,
        amount=amount,
        method=payment_method_id,
        credit=amount if kind == "refund" else -amount,
    )


def not_held(lines, item_ids):
    held = [line["item_id"] for line in lines]
    return [item_id for item_id in item_ids if item_ids.count(item_id) > held.count(item_id)]


def price_swap(lines, item_ids, new_item_ids):
    """The new variants, and how much more they cost than the lines that they replace."""
    missing = not_held(lines, item_ids)
    if missing:
        raise ValueError(f"{missing[0]} not found")
    if len(item_ids) != len(new_item_ids):
        raise ValueError("the number of items to be exchanged should match")
    held = [line["item_id"] for line in lines]
    variants, difference = [], 0
    for index, new in enumerate(new_item_ids):
        line = lines[held.index(item_ids[index])]
        rows = sql(
            "select item_id, price from variants where item_id = :id and product_id = :product and available",
            id=new,
            product=line["product_id"],
        )
        variants.append(one(rows, f"new item {new} not found or available"))
        difference += variants[-1]["price"] - line["price"]
    return variants, difference


def set_address(table, key, record_id, **address):
    if None in address.values():
        raise ValueError("every part of the address must be given, even if it is blank")
    assignments = ", ".join(f"{column} = :{column}" for column in address)
    sql(f"update {table} set {assignments} where {key} = :id", id=record_id, **address)
