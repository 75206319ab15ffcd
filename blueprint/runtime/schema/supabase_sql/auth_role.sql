create or replace function auth.role() returns text language sql stable
    as $$ select nullif(current_setting('request.jwt.claim.role', true), '')::text $$;
