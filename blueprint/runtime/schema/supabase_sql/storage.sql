create schema if not exists storage;
create table if not exists storage.buckets (
    id text primary key,
    name text not null unique,
    owner uuid,
    owner_id text,
    public boolean default false,
    type text default 'STANDARD',
    avif_autodetection boolean default false,
    file_size_limit bigint,
    allowed_mime_types text[],
    created_at timestamptz default now(),
    updated_at timestamptz default now()
);
create table if not exists storage.objects (
    id uuid primary key default gen_random_uuid(),
    bucket_id text constraint "objects_bucketId_fkey" references storage.buckets,
    name text,
    owner uuid,
    owner_id text,
    version text,
    level integer,
    metadata jsonb,
    user_metadata jsonb,
    path_tokens text[] generated always as (string_to_array(name, '/')) stored,
    created_at timestamptz default now(),
    updated_at timestamptz default now(),
    last_accessed_at timestamptz default now(),
    unique (bucket_id, name)
);
create table if not exists storage.prefixes (bucket_id text, name text, level integer, primary key (bucket_id, name));
create or replace function storage.foldername(name text) returns text[] language sql immutable
    as $$ select parts[:cardinality(parts) - 1] from string_to_array(name, '/') parts $$;
create or replace function storage.filename(name text) returns text language sql immutable
    as $$ select split_part(name, '/', -1) $$;
create or replace function storage.extension(name text) returns text language sql immutable
    as $$ select split_part(split_part(name, '/', -1), '.', -1) $$;
-- No storage request is ever under way.
create or replace function storage.operation() returns text language sql stable as $$ select null::text $$;
create or replace function storage.allow_only_operation(expected_operation text) returns boolean language sql stable
    as $$ select false $$;
create or replace function storage.allow_any_operation(expected_operations text[]) returns boolean language sql stable
    as $$ select false $$;
-- `supabase db pull` writes out the triggers of the storage service, without their functions.
do $$
declare
    name text;
begin
    foreach name in array array[
        'enforce_bucket_name_length', 'delete_prefix_hierarchy_trigger', 'objects_insert_prefix_trigger',
        'objects_update_prefix_trigger', 'prefixes_insert_trigger', 'protect_delete', 'update_updated_at_column'
    ] loop
        execute format(
            'create or replace function storage.%I() returns trigger language plpgsql as %L',
            name, 'begin return coalesce(new, old); end'
        );
    end loop;
end $$;
