create table users (
    user_id text primary key,
    first_name text not null,
    last_name text not null,
    email text not null unique,
    address1 text not null,
    address2 text not null,
    city text not null,
    state text not null,
    country text not null,
    zip text not null,
    position integer not null unique
);

create table payment_methods (
    payment_method_id text primary key,
    user_id text not null references users,
    source text not null check (source in ('credit_card', 'gift_card', 'paypal')),
    brand text,
    last_four text,
    balance numeric(12, 2),
    check ((balance is not null) = (source = 'gift_card'))
);
create index on payment_methods (user_id);

create table products (
    product_id text primary key,
    name text not null unique
);

create table variants (
    item_id text primary key,
    product_id text not null references products,
    options jsonb not null,
    available boolean not null,
    price numeric(12, 2) not null
);

create table orders (
    order_id text primary key,
    user_id text not null references users,
    status text not null check (status in (
        'pending', 'pending (item modified)', 'processed', 'delivered', 'cancelled',
        'exchange requested', 'return requested'
    )),
    address1 text not null,
    address2 text not null,
    city text not null,
    state text not null,
    country text not null,
    zip text not null,
    position integer not null unique,
    cancel_reason text check (cancel_reason in ('no longer needed', 'ordered by mistake')),
    exchange_items text[],
    exchange_new_items text[],
    exchange_payment_method_id text references payment_methods,
    exchange_price_difference numeric(12, 2),
    return_items text[],
    return_payment_method_id text references payment_methods
);
create index on orders (user_id);

-- Keyed by position, because an order may hold one item twice.
create table order_lines (
    order_id text references orders,
    position integer,
    item_id text not null references variants,
    price numeric(12, 2) not null,
    primary key (order_id, position)
);

create table fulfillments (
    order_id text references orders,
    position integer,
    tracking_ids text[] not null,
    item_ids text[] not null,
    primary key (order_id, position)
);

create table payment_history (
    order_id text references orders,
    position integer,
    transaction_type text not null check (transaction_type in ('payment', 'refund')),
    amount numeric(12, 2) not null,
    payment_method_id text not null references payment_methods,
    primary key (order_id, position)
);
