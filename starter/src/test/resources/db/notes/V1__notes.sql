CREATE TABLE notes (owner integer);
