CREATE TABLE documents (id bigint PRIMARY KEY, title text, body text, summary oid, image oid, attachment oid, notes oid);
