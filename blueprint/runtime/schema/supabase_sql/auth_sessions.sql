create table if not exists auth.identities (
    id uuid primary key default gen_random_uuid(),
    user_id uuid not null references auth.users on delete cascade,
    provider text not null,
    provider_id text,
    identity_data jsonb not null default '{}',
    email text generated always as (lower(identity_data ->> 'email')) stored,
    last_sign_in_at timestamptz,
    created_at timestamptz,
    updated_at timestamptz,
    unique (provider_id, provider)
);
create table if not exists auth.sessions (
    id uuid primary key default gen_random_uuid(),
    user_id uuid not null references auth.users on delete cascade,
    factor_id uuid,
    aal text,
    not_after timestamptz,
    refreshed_at timestamp,
    user_agent text,
    ip inet,
    tag text,
    created_at timestamptz,
    updated_at timestamptz
);
create table if not exists auth.refresh_tokens (
    id bigserial primary key,
    instance_id uuid,
    session_id uuid references auth.sessions on delete cascade,
    user_id varchar(255),
    token varchar(255),
    parent varchar(255),
    revoked boolean,
    created_at timestamptz,
    updated_at timestamptz
);
create table if not exists auth.mfa_factors (
    id uuid primary key default gen_random_uuid(),
    user_id uuid not null references auth.users on delete cascade,
    friendly_name text,
    factor_type text,
    status text,
    secret text,
    phone text,
    created_at timestamptz,
    updated_at timestamptz
);
