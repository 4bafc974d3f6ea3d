CREATE TABLE people (
  id            TEXT COLLATE "C" PRIMARY KEY,
  name          TEXT COLLATE "C" NOT NULL,
  folded_name   TEXT COLLATE "C" NOT NULL UNIQUE,
  role          TEXT COLLATE "C" NOT NULL,
  password_hash TEXT COLLATE "C" NOT NULL, -- bcrypt; '' until the invitation is accepted
  created_at    BIGINT NOT NULL,
  signed_in_at  BIGINT NOT NULL -- 0 for never
);

-- Links that let their holder choose a password. Like sessions, they are known by their secret's SHA-256.
CREATE TABLE invitations (
  hash      BYTEA PRIMARY KEY,
  person_id TEXT COLLATE "C" NOT NULL, -- '' makes the first admin
  expires   BIGINT NOT NULL
);

CREATE TABLE sessions (
  hash      BYTEA PRIMARY KEY,
  person_id TEXT COLLATE "C" NOT NULL, -- one of these two is ''
  key_id    TEXT COLLATE "C" NOT NULL,
  expires   BIGINT NOT NULL
);

-- Passwords tried lately, by a hash of the name or address that they count against.
CREATE TABLE attempts (
  subject BYTEA PRIMARY KEY,
  tries   BIGINT NOT NULL,
  expires BIGINT NOT NULL
);

CREATE TABLE images (
  name    TEXT COLLATE "C" PRIMARY KEY,
  content BYTEA NOT NULL
);
