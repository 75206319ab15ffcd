-- Users, products and orders in the shape that tau-bench's tools give them.

create view user_documents as
select user_id, jsonb_strip_nulls(jsonb_build_object(
    'name', jsonb_build_object('first_name', first_name, 'last_name', last_name),
    'address', jsonb_build_object(
        'address1', address1, 'address2', address2, 'city', city, 'state', state, 'country', country, 'zip', zip
    ),
    'email', email,
    'payment_methods', (
        select coalesce(jsonb_object_agg(payment_method_id, jsonb_build_object(
            'id', payment_method_id, 'source', source, 'brand', brand, 'last_four', last_four, 'balance', balance
        )), '{}')
        from payment_methods m where m.user_id = u.user_id
    ),
    'orders', (select coalesce(jsonb_agg(order_id order by o.position), '[]') from orders o where o.user_id = u.user_id)
)) as document
from users u;

create view product_documents as
select product_id, jsonb_build_object(
    'name', name,
    'product_id', product_id,
    'variants', (
        select coalesce(jsonb_object_agg(item_id, jsonb_build_object(
            'item_id', item_id, 'options', options, 'available', available, 'price', price
        )), '{}')
        from variants v where v.product_id = p.product_id
    )
) as document
from products p;

create view order_documents as
select order_id, jsonb_strip_nulls(jsonb_build_object(
    'order_id', order_id,
    'user_id', user_id,
    'address', jsonb_build_object(
        'address1', address1, 'address2', address2, 'city', city, 'state', state, 'country', country, 'zip', zip
    ),
    'items', (
        select coalesce(jsonb_agg(jsonb_build_object(
            'name', name, 'product_id', product_id, 'item_id', item_id, 'price', l.price, 'options', options
        ) order by l.position), '[]')
        from order_lines l join variants using (item_id) join products using (product_id)
        where l.order_id = o.order_id
    ),
    'fulfillments', (
        select coalesce(jsonb_agg(jsonb_build_object(
            'tracking_id', tracking_ids, 'item_ids', item_ids
        ) order by f.position), '[]')
        from fulfillments f where f.order_id = o.order_id
    ),
    'status', status,
    'payment_history', (
        select coalesce(jsonb_agg(jsonb_build_object(
            'transaction_type', transaction_type, 'amount', amount, 'payment_method_id', payment_method_id
        ) order by h.position), '[]')
        from payment_history h where h.order_id = o.order_id
    ),
    'cancel_reason', cancel_reason,
    'exchange_items', exchange_items,
    'exchange_new_items', exchange_new_items,
    'exchange_payment_method_id', exchange_payment_method_id,
    'exchange_price_difference', exchange_price_difference,
    'return_items', return_items,
    'return_payment_method_id', return_payment_method_id
)) as document
from orders o;
