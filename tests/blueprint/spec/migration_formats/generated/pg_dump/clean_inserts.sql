--
-- PostgreSQL database dump
--

\restrict b6RntX0ex6Hj9xd1GGu7l5wepnl9cikWEkSFR5zPfgFW78ATfpHGMD1v0jA6b4i

-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

SET SESSION AUTHORIZATION 'postgres';

DROP PUBLICATION everything;
SET SESSION AUTHORIZATION 'shop_owner';

DROP POLICY reports ON public.jobs;
ALTER TABLE ONLY public.jobs DROP CONSTRAINT jobs_client_fkey;
DROP TRIGGER logged ON public.jobs;
ALTER TABLE ONLY public.jobs DROP CONSTRAINT jobs_pkey;
SET SESSION AUTHORIZATION 'postgres';

ALTER TABLE ONLY public.clients DROP CONSTRAINT clients_pkey;
ALTER TABLE ONLY public.clients DROP CONSTRAINT clients_email_key;
ALTER TABLE public.clients ALTER COLUMN id DROP DEFAULT;
SET SESSION AUTHORIZATION 'shop_owner';

DROP TABLE public.jobs;
SET SESSION AUTHORIZATION 'postgres';

DROP SEQUENCE public.clients_id_seq;
DROP TABLE public.clients;
DROP TABLE audit.log;
DROP FUNCTION public.log_job();
SET SESSION AUTHORIZATION DEFAULT;

DROP EXTENSION pg_stat_statements;
DROP EXTENSION citext;
SET SESSION AUTHORIZATION 'shop_owner';

DROP SCHEMA audit;
--
-- Name: audit; Type: SCHEMA; Schema: -; Owner: shop_owner
--

CREATE SCHEMA audit;


SET SESSION AUTHORIZATION DEFAULT;

--
-- Name: citext; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS citext WITH SCHEMA public;


--
-- Name: EXTENSION citext; Type: COMMENT; Schema: -; Owner: 
--

COMMENT ON EXTENSION citext IS 'data type for case-insensitive character strings';


--
-- Name: pg_stat_statements; Type: EXTENSION; Schema: -; Owner: -
--

CREATE EXTENSION IF NOT EXISTS pg_stat_statements WITH SCHEMA public;


--
-- Name: EXTENSION pg_stat_statements; Type: COMMENT; Schema: -; Owner: 
--

COMMENT ON EXTENSION pg_stat_statements IS 'track planning and execution statistics of all SQL statements executed';


SET SESSION AUTHORIZATION 'postgres';

--
-- Name: log_job(); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.log_job() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ begin insert into audit.log values (new.note); return new; end $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: log; Type: TABLE; Schema: audit; Owner: postgres
--

CREATE TABLE audit.log (
    note text
);


SET default_tablespace = fast;

--
-- Name: clients; Type: TABLE; Schema: public; Owner: postgres; Tablespace: fast
--

CREATE TABLE public.clients (
    id integer NOT NULL,
    email public.citext NOT NULL
);


--
-- Name: clients_id_seq; Type: SEQUENCE; Schema: public; Owner: postgres
--

CREATE SEQUENCE public.clients_id_seq
    AS integer
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: clients_id_seq; Type: SEQUENCE OWNED BY; Schema: public; Owner: postgres
--

ALTER SEQUENCE public.clients_id_seq OWNED BY public.clients.id;


SET SESSION AUTHORIZATION 'shop_owner';

SET default_tablespace = '';

--
-- Name: jobs; Type: TABLE; Schema: public; Owner: shop_owner
--

CREATE TABLE public.jobs (
    id integer NOT NULL,
    client integer,
    note text
);

ALTER TABLE ONLY public.jobs FORCE ROW LEVEL SECURITY;


--
-- Name: jobs_id_seq; Type: SEQUENCE; Schema: public; Owner: shop_owner
--

ALTER TABLE public.jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.jobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


SET SESSION AUTHORIZATION 'postgres';

--
-- Name: clients id; Type: DEFAULT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public.clients ALTER COLUMN id SET DEFAULT nextval('public.clients_id_seq'::regclass);


--
-- Data for Name: log; Type: TABLE DATA; Schema: audit; Owner: postgres
--

INSERT INTO audit.log VALUES ('it''s; a	tab');


--
-- Data for Name: clients; Type: TABLE DATA; Schema: public; Owner: postgres
--

INSERT INTO public.clients VALUES (1, 'zoë@example.com');


SET SESSION AUTHORIZATION 'shop_owner';

--
-- Data for Name: jobs; Type: TABLE DATA; Schema: public; Owner: shop_owner
--

INSERT INTO public.jobs OVERRIDING SYSTEM VALUE VALUES (1, 1, 'it''s; a	tab');


SET SESSION AUTHORIZATION 'postgres';

--
-- Name: clients_id_seq; Type: SEQUENCE SET; Schema: public; Owner: postgres
--

SELECT pg_catalog.setval('public.clients_id_seq', 1, true);


SET SESSION AUTHORIZATION 'shop_owner';

--
-- Name: jobs_id_seq; Type: SEQUENCE SET; Schema: public; Owner: shop_owner
--

SELECT pg_catalog.setval('public.jobs_id_seq', 1, true);


SET SESSION AUTHORIZATION 'postgres';

--
-- Name: clients clients_email_key; Type: CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public.clients
    ADD CONSTRAINT clients_email_key UNIQUE (email);


--
-- Name: clients clients_pkey; Type: CONSTRAINT; Schema: public; Owner: postgres
--

ALTER TABLE ONLY public.clients
    ADD CONSTRAINT clients_pkey PRIMARY KEY (id);


SET SESSION AUTHORIZATION 'shop_owner';

--
-- Name: jobs jobs_pkey; Type: CONSTRAINT; Schema: public; Owner: shop_owner
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);


--
-- Name: jobs logged; Type: TRIGGER; Schema: public; Owner: shop_owner
--

CREATE TRIGGER logged AFTER INSERT ON public.jobs FOR EACH ROW EXECUTE FUNCTION public.log_job();


--
-- Name: jobs jobs_client_fkey; Type: FK CONSTRAINT; Schema: public; Owner: shop_owner
--

ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_client_fkey FOREIGN KEY (client) REFERENCES public.clients(id);


--
-- Name: jobs; Type: ROW SECURITY; Schema: public; Owner: shop_owner
--

ALTER TABLE public.jobs ENABLE ROW LEVEL SECURITY;

--
-- Name: jobs reports; Type: POLICY; Schema: public; Owner: shop_owner
--

CREATE POLICY reports ON public.jobs FOR SELECT TO reporting USING (true);


SET SESSION AUTHORIZATION 'postgres';

--
-- Name: everything; Type: PUBLICATION; Schema: -; Owner: postgres
--

CREATE PUBLICATION everything FOR ALL TABLES WITH (publish = 'insert, update, delete, truncate');


SET SESSION AUTHORIZATION 'shop_owner';

--
-- Name: TABLE jobs; Type: ACL; Schema: public; Owner: shop_owner
--

GRANT SELECT ON TABLE public.jobs TO reporting;


SET SESSION AUTHORIZATION 'shop_owner';

--
-- Name: DEFAULT PRIVILEGES FOR TABLES; Type: DEFAULT ACL; Schema: -; Owner: shop_owner
--

ALTER DEFAULT PRIVILEGES FOR ROLE shop_owner GRANT SELECT ON TABLES  TO reporting;


--
-- PostgreSQL database dump complete
--

\unrestrict b6RntX0ex6Hj9xd1GGu7l5wepnl9cikWEkSFR5zPfgFW78ATfpHGMD1v0jA6b4i

