-- Run once by a superuser on each Postgres server, with the new role's password in GREENROOM_PASSWORD.
\getenv password GREENROOM_PASSWORD
create role greenroom login createdb createrole password :'password';
grant set on parameter temp_file_limit, log_min_messages to greenroom;
create database greenroom owner greenroom;
revoke connect on database greenroom, postgres, template1 from public;
