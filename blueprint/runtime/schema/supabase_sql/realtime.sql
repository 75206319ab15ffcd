create schema if not exists realtime;
create table if not exists realtime.messages (
    id uuid primary key default gen_random_uuid(),
    topic text not null,
    extension text not null,
    event text,
    payload jsonb,
    private boolean default false,
    inserted_at timestamp not null default now(),
    updated_at timestamp not null default now()
);
create or replace function realtime.topic() returns text language sql stable as 'select null::text';
create or replace function realtime.send(payload jsonb, event text, topic text, private boolean default true)
    returns void language plpgsql as 'begin end';
create or replace function realtime.broadcast_changes(
    topic_name text, event_name text, operation text, table_name text, table_schema text, new record, old record,
    level text default 'ROW'
) returns void language plpgsql as 'begin end';
