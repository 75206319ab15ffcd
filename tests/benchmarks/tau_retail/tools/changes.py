"""Tools that write. They keep tau-bench's quirks, and its order of checks, since the rewards depend on both."""

from tests.benchmarks.tau_retail.tools.records import (
    history_of,
    lines_of,
    not_held,
    order_document,
    order_to_change,
    owners_method,
    price_swap,
    record_transaction,
    require_balance,
    set_address,
    sql,
    user_document,
)


def cancel_pending_order(order_id, reason):
    order_to_change(order_id, "pending", "cancelled")
    # Earlier refunds are refunded too.
    for entry in history_of(order_id):
        record_transaction(order_id, "refund", entry["amount"], entry["payment_method_id"])
    sql("update orders set status = 'cancelled', cancel_reason = :why where order_id = :id", id=order_id, why=reason)
    return order_document(order_id)


def modify_pending_order_address(order_id, address1, address2, city, state, country, zip):
    order_to_change(order_id, "pending", "modified")
    address = {"address1": address1, "address2": address2, "city": city, "state": state, "country": country, "zip": zip}
    set_address("orders", "order_id", order_id, **address)
    return order_document(order_id)


def modify_user_address(user_id, address1, address2, city, state, country, zip):
    address = {"address1": address1, "address2": address2, "city": city, "state": state, "country": country, "zip": zip}
    set_address("users", "user_id", user_id, **address)
    return user_document(user_id)


def modify_pending_order_payment(order_id, payment_method_id):
    method = owners_method(order_to_change(order_id, "pending", "modified"), payment_method_id)
    history = history_of(order_id)
    if [entry["transaction_type"] for entry in history] != ["payment"]:
        raise ValueError("there should be exactly one payment for a pending order")
    amount, old_method_id = history[0]["amount"], history[0]["payment_method_id"]
    if old_method_id == payment_method_id:
        raise ValueError("the new payment method should be different from the current one")
    require_balance(method, amount, "order")
    record_transaction(order_id, "payment", amount, payment_method_id)
    record_transaction(order_id, "refund", amount, old_method_id)
    return order_document(order_id)


def modify_pending_order_items(order_id, item_ids, new_item_ids, payment_method_id):
    order = order_to_change(order_id, "pending", "modified")
    variants, difference = price_swap(lines_of(order_id), item_ids, new_item_ids)
    require_balance(owners_method(order, payment_method_id), difference, "new item")
    record_transaction(order_id, "payment" if difference > 0 else "refund", abs(difference), payment_method_id)
    # One pair at a time, so a later pair may replace what an earlier one put in.
    for index, variant in enumerate(variants):
        sql(
            """update order_lines set item_id = :item_id, price = :price where order_id = :id
               and position = (select min(position) from order_lines where order_id = :id and item_id = :old)""",
            id=order_id,
            old=item_ids[index],
            **variant,
        )
    sql("update orders set status = 'pending (item modified)' where order_id = :id", id=order_id)
    return order_document(order_id)


def exchange_delivered_order_items(order_id, item_ids, new_item_ids, payment_method_id):
    order = order_to_change(order_id, "delivered", "exchanged")
    _, difference = price_swap(lines_of(order_id), item_ids, new_item_ids)
    require_balance(owners_method(order, payment_method_id), difference, "price difference")
    sql(
        """update orders set status = 'exchange requested', exchange_items = :old, exchange_new_items = :new,
           exchange_payment_method_id = :method, exchange_price_difference = :difference where order_id = :id""",
        id=order_id,
        old=sorted(item_ids),
        new=sorted(new_item_ids),
        method=payment_method_id,
        difference=difference,
    )
    return order_document(order_id)


def return_delivered_order_items(order_id, item_ids, payment_method_id):
    method = owners_method(order_to_change(order_id, "delivered", "returned"), payment_method_id)
    if method["source"] != "gift_card" and payment_method_id != history_of(order_id)[0]["payment_method_id"]:
        raise ValueError("payment method should be either the original payment method or a gift card")
    if not_held(lines_of(order_id), item_ids):
        raise ValueError("some item not found")
    sql(
        """update orders set status = 'return requested', return_items = :items, return_payment_method_id = :method
           where order_id = :id""",
        id=order_id,
        items=sorted(item_ids),
        method=payment_method_id,
    )
    return order_document(order_id)
