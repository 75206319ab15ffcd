create schema if not exists auth;
create schema if not exists extensions;
