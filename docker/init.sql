-- Run by psql, as the superuser, when a shard's volume is new. The shop's role is no superuser.
\set ON_ERROR_STOP on
\getenv password SHOP_PASSWORD

CREATE ROLE shop LOGIN PASSWORD :'password';
GRANT SET ON PARAMETER session_replication_role TO shop;
CREATE DATABASE shop OWNER shop;
