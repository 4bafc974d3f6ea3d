CREATE TABLE people (
  id            TEXT PRIMARY KEY,
  name          TEXT NOT NULL,
  folded_name   TEXT NOT NULL UNIQUE,
  role          TEXT NOT NULL,
  password_hash TEXT NOT NULL, -- bcrypt; '' until the invitation is accepted
  created_at    BIGINT NOT NULL,
  signed_in_at  BIGINT NOT NULL -- 0 for never
);

-- Links that let their holder choose a password. Like sessions, they are known by their secret's SHA-256.
CREATE TABLE invitations (
  hash      BLOB PRIMARY KEY,
  person_id TEXT NOT NULL, -- '' makes the first admin
  expires   BIGINT NOT NULL
);

CREATE TABLE sessions (
  hash      BLOB PRIMARY KEY,
  person_id TEXT NOT NULL, -- one of these two is ''
  key_id    TEXT NOT NULL,
  expires   BIGINT NOT NULL
);

-- Passwords tried lately, by a hash of the name or address that they count against.
CREATE TABLE attempts (
  subject BLOB PRIMARY KEY,
  tries   BIGINT NOT NULL,
  expires BIGINT NOT NULL
);

CREATE TABLE images (
  name    TEXT PRIMARY KEY,
  content BLOB NOT NULL
);
