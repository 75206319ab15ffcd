create table profiles (id uuid primary key default gen_random_uuid(), email text unique not null);
create table notes (id serial primary key, author uuid references profiles, body text);
create table fees (amount numeric);
create table news (headline text);
insert into profiles values
    ('00000000-0000-0000-0000-00000000000a', 'dana@example.com'),
    ('00000000-0000-0000-0000-00000000000b', 'omar@example.com');
alter table notes enable row level security;
alter table news enable row level security;
create policy own on notes to authenticated using (author = auth.uid());
revoke all on fees from anon, authenticated;
