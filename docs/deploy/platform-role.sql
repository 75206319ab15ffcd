-- Run once on each Postgres server, with psql 15 or later and the new role's password in GREENROOM_PASSWORD:
--   psql ADMIN_URL --file platform-role.sql
-- The admin needs CREATEROLE and CREATEDB, as on hosted Postgres, and need not be a superuser.
\set ON_ERROR_STOP on
\getenv password GREENROOM_PASSWORD
select current_user as admin, current_setting('is_superuser') as is_superuser \gset

create role greenroom login createdb createrole password :'password';
-- Only a member can give a role a database. The admin is named because `to current_user` crashes older Supabase servers.
grant greenroom to :"admin";
create database greenroom owner greenroom;
set role greenroom;
revoke connect on database greenroom from public;
reset role;

-- These let Greenroom limit the files that an app's sorts and log messages fill. It runs without them.
select format('grant set on parameter %I to greenroom', name)
from unnest(array['temp_file_limit', 'log_min_messages']) name
where has_parameter_privilege(name, 'set with grant option') \gexec

-- On hosted Postgres the provider's own roles connect to these, so they are left as they are.
\if :is_superuser
revoke connect on database postgres, template1 from public;
\endif
