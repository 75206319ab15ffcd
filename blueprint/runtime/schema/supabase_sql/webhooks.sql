create schema if not exists supabase_functions;
create or replace function supabase_functions.http_request() returns trigger language plpgsql
    as 'begin return coalesce(new, old); end';
create schema if not exists net;
create or replace function net.http_get(
    url text, params jsonb default '{}', headers jsonb default '{}', timeout_milliseconds integer default 0
) returns bigint language sql as 'select 0';
create or replace function net.http_post(
    url text, body jsonb default '{}', params jsonb default '{}', headers jsonb default '{}',
    timeout_milliseconds integer default 0
) returns bigint language sql as 'select 0';
