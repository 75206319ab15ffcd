create or replace function auth.email() returns text language sql stable
    as $$ select nullif(current_setting('request.jwt.claim.email', true), '')::text $$;
