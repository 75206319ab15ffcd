create schema if not exists cron;
create table if not exists cron.job (
    jobid bigserial primary key,
    jobname text unique,
    schedule text not null,
    command text not null,
    active boolean not null default true
);
create or replace function cron.schedule(job_name text, schedule text, command text) returns bigint language sql as $$
    insert into cron.job (jobname, schedule, command) values ($1, $2, $3)
    on conflict (jobname) do update set schedule = $2, command = $3 returning jobid
$$;
create or replace function cron.schedule(schedule text, command text) returns bigint language sql
    as 'select cron.schedule(null, $1, $2)';
create or replace function cron.unschedule(job_name text) returns boolean language sql
    as 'delete from cron.job where jobname = $1 returning true';
create or replace function cron.unschedule(job_id bigint) returns boolean language sql
    as 'delete from cron.job where jobid = $1 returning true';
