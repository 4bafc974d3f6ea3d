-- The tables of SQLite's migrations 001 to 006, which say what the columns hold.
-- Text is in byte order, as it is there. Tables whose rows change with every commit leave room for that in each page.

CREATE TABLE settings (
  name  TEXT COLLATE "C" PRIMARY KEY,
  value TEXT COLLATE "C" NOT NULL
);

CREATE TABLE changes (
  kind   TEXT COLLATE "C" NOT NULL,
  key    TEXT COLLATE "C" NOT NULL,
  serial BIGINT NOT NULL UNIQUE,
  PRIMARY KEY (kind, key)
);

CREATE TABLE keys (
  id         TEXT COLLATE "C" PRIMARY KEY,
  hash       BYTEA NOT NULL,
  role       TEXT COLLATE "C" NOT NULL,
  name       TEXT COLLATE "C" NOT NULL,
  created_at BIGINT NOT NULL,
  revoked    BOOLEAN NOT NULL
);

CREATE TABLE sites (
  host TEXT COLLATE "C" PRIMARY KEY
);

CREATE TABLE user_segments (
  user_id TEXT COLLATE "C" PRIMARY KEY,
  segment TEXT COLLATE "C" NOT NULL
);

CREATE TABLE campaigns (
  id       TEXT COLLATE "C" PRIMARY KEY,
  brand    TEXT COLLATE "C" NOT NULL,
  settings TEXT COLLATE "C"
);

CREATE TABLE candidates (
  campaign_id  TEXT COLLATE "C" NOT NULL,
  number       BIGINT NOT NULL,
  id           TEXT COLLATE "C" NOT NULL,
  anchor_id    TEXT COLLATE "C" NOT NULL,
  parent       BIGINT NOT NULL,
  text         TEXT COLLATE "C" NOT NULL,
  cta          TEXT COLLATE "C" NOT NULL,
  image_url    TEXT COLLATE "C" NOT NULL,
  layout       TEXT COLLATE "C" NOT NULL,
  status       TEXT COLLATE "C" NOT NULL,
  reason       TEXT COLLATE "C" NOT NULL,
  reviewed     BOOLEAN NOT NULL,
  created_at   BIGINT NOT NULL,
  queued_at    BIGINT,
  passed_by    BIGINT,
  origin_url   TEXT COLLATE "C" NOT NULL,
  origin_title TEXT COLLATE "C" NOT NULL,
  writer       TEXT COLLATE "C" NOT NULL,
  embedder     TEXT COLLATE "C" NOT NULL,
  sketch       BYTEA,
  origin_id    BIGINT NOT NULL DEFAULT 0,
  program      BIGINT,
  trial        BIGINT,
  trace        TEXT COLLATE "C",
  judge        TEXT COLLATE "C" NOT NULL DEFAULT '',
  judgement    DOUBLE PRECISION NOT NULL DEFAULT 0,
  PRIMARY KEY (campaign_id, number)
);
CREATE INDEX candidates_by_id ON candidates (id);
CREATE INDEX candidates_by_passed_by ON candidates (passed_by, status) WHERE passed_by IS NOT NULL;
CREATE INDEX candidates_by_queued_at ON candidates (queued_at) WHERE queued_at IS NOT NULL;
CREATE INDEX candidates_by_trial ON candidates (trial) WHERE trial IS NOT NULL;

CREATE TABLE articles (
  revision       BIGINT PRIMARY KEY,
  id             BIGINT NOT NULL UNIQUE,
  read_at        BIGINT NOT NULL,
  digest         BIGINT NOT NULL,
  state          BIGINT NOT NULL,
  topic          BIGINT NOT NULL,
  supplied       BOOLEAN NOT NULL,
  safety_version BIGINT NOT NULL,
  risk           BYTEA NOT NULL,
  terms          BYTEA NOT NULL,
  embedder       TEXT COLLATE "C" NOT NULL,
  sketch         BYTEA NOT NULL
);

CREATE TABLE pages (
  article_id BIGINT PRIMARY KEY,
  url        TEXT COLLATE "C" NOT NULL,
  problem    TEXT COLLATE "C" NOT NULL,
  unsafe     BOOLEAN,
  category   TEXT COLLATE "C" NOT NULL,
  title      TEXT COLLATE "C" NOT NULL,
  text       TEXT COLLATE "C" NOT NULL
);

CREATE TABLE embeddings (
  article_id BIGINT NOT NULL,
  embedder   TEXT COLLATE "C" NOT NULL,
  vector     BYTEA NOT NULL,
  PRIMARY KEY (article_id, embedder)
);

CREATE TABLE topics (
  embedder TEXT COLLATE "C" NOT NULL,
  topic    BIGINT NOT NULL,
  articles BIGINT NOT NULL,
  mean     BYTEA NOT NULL,
  PRIMARY KEY (embedder, topic)
);

CREATE TABLE jobs (
  article_id  BIGINT NOT NULL,
  campaign_id TEXT COLLATE "C" NOT NULL,
  due         BIGINT NOT NULL,
  attempts    BIGINT NOT NULL,
  url         TEXT COLLATE "C" NOT NULL,
  digest      BIGINT NOT NULL,
  title       TEXT COLLATE "C" NOT NULL,
  text        TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (article_id, campaign_id)
);
CREATE INDEX jobs_by_due ON jobs (due);

CREATE TABLE lineups (
  id             BIGINT PRIMARY KEY,
  policy_version TEXT COLLATE "C" NOT NULL,
  body           BYTEA
);

CREATE TABLE slates (
  id        BIGINT PRIMARY KEY,
  lineup_id BIGINT NOT NULL,
  odds      BYTEA
);

CREATE TABLE decisions (
  id            BYTEA PRIMARY KEY,
  campaign_id   TEXT COLLATE "C" NOT NULL,
  candidate     INTEGER NOT NULL,
  reason        TEXT COLLATE "C" NOT NULL,
  propensity    DOUBLE PRECISION NOT NULL,
  slate_id      BIGINT NOT NULL,
  user_id       TEXT COLLATE "C",
  segment       TEXT COLLATE "C",
  features      TEXT COLLATE "C",
  place         INTEGER NOT NULL,
  article_id    BIGINT NOT NULL,
  article_url   TEXT COLLATE "C",
  holdout_share DOUBLE PRECISION NOT NULL,
  holdout_odds  BYTEA,
  foreign_id    TEXT COLLATE "C"
) PARTITION BY RANGE (id);

CREATE TABLE events (
  request_id  BYTEA NOT NULL,
  type        INTEGER NOT NULL,
  at          BIGINT NOT NULL,
  user_id     TEXT COLLATE "C",
  campaign_id TEXT COLLATE "C",
  order_id    TEXT COLLATE "C",
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (request_id, type)
) PARTITION BY RANGE (request_id);
CREATE INDEX events_by_user ON events (user_id, type, request_id) WHERE user_id IS NOT NULL;
-- It cannot be unique across partitions. Commits see to that, under the log's lock.
CREATE INDEX events_by_order ON events (order_id, campaign_id) WHERE order_id IS NOT NULL;

CREATE TABLE totals (
  campaign_id TEXT COLLATE "C" NOT NULL,
  reason      TEXT COLLATE "C" NOT NULL,
  requests    BIGINT NOT NULL,
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, reason)
) WITH (fillfactor = 60);

CREATE TABLE journal (
  serial   BIGINT PRIMARY KEY,
  requests TEXT COLLATE "C" NOT NULL
);

CREATE TABLE counts (
  campaign_id TEXT COLLATE "C" NOT NULL,
  candidate   BIGINT NOT NULL,
  segment     TEXT COLLATE "C" NOT NULL,
  topic       BIGINT NOT NULL,
  article_id  BIGINT NOT NULL,
  shown_at    BIGINT NOT NULL,
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, candidate, segment, topic, article_id)
) WITH (fillfactor = 60);

CREATE TABLE blocks (
  campaign_id TEXT COLLATE "C" NOT NULL,
  article_id  BIGINT NOT NULL,
  category    BIGINT NOT NULL,
  requests    BIGINT NOT NULL,
  PRIMARY KEY (campaign_id, article_id, category)
) WITH (fillfactor = 60);

CREATE TABLE feedback (
  serial       BIGINT PRIMARY KEY,
  fingerprint  BYTEA NOT NULL UNIQUE,
  candidate_id TEXT COLLATE "C" NOT NULL,
  text         TEXT COLLATE "C" NOT NULL,
  brand        TEXT COLLATE "C" NOT NULL,
  article      TEXT COLLATE "C" NOT NULL,
  approved     BOOLEAN NOT NULL,
  brand_fit    DOUBLE PRECISION,
  context_fit  DOUBLE PRECISION,
  originality  DOUBLE PRECISION,
  clarity      DOUBLE PRECISION,
  note         TEXT COLLATE "C" NOT NULL,
  reviewer     TEXT COLLATE "C" NOT NULL,
  embedder     TEXT COLLATE "C" NOT NULL,
  vector       BYTEA,
  at           BIGINT NOT NULL
);
CREATE INDEX feedback_by_candidate ON feedback (candidate_id);

CREATE TABLE safety_labels (
  serial   BIGINT PRIMARY KEY,
  digest   BIGINT NOT NULL UNIQUE,
  unsafe   BOOLEAN NOT NULL,
  category TEXT COLLATE "C" NOT NULL,
  title    TEXT COLLATE "C" NOT NULL,
  text     TEXT COLLATE "C" NOT NULL
);

CREATE TABLE models (
  loop       TEXT COLLATE "C" NOT NULL,
  version    BIGINT NOT NULL,
  live       BOOLEAN NOT NULL,
  pinned     BOOLEAN NOT NULL,
  served     BOOLEAN NOT NULL,
  fitted_to  BIGINT NOT NULL,
  artifact   BYTEA,
  challenger BOOLEAN NOT NULL DEFAULT FALSE,
  PRIMARY KEY (loop, version)
);

CREATE TABLE runs (
  serial    BIGINT PRIMARY KEY,
  loop      TEXT COLLATE "C" NOT NULL,
  version   BIGINT NOT NULL,
  promoted  BOOLEAN NOT NULL,
  reason    TEXT COLLATE "C" NOT NULL,
  metrics   TEXT COLLATE "C" NOT NULL,
  at        BIGINT NOT NULL,
  data_from BIGINT NOT NULL,
  data_to   BIGINT NOT NULL
);

CREATE TABLE candidate_embeddings (
  campaign_id TEXT COLLATE "C" NOT NULL,
  number      BIGINT NOT NULL,
  embedder    TEXT COLLATE "C" NOT NULL,
  vector      BYTEA NOT NULL,
  sketch      BYTEA NOT NULL,
  PRIMARY KEY (campaign_id, number)
);

CREATE TABLE writings (
  campaign_id TEXT COLLATE "C" NOT NULL,
  article_id  BIGINT NOT NULL,
  program     BIGINT NOT NULL,
  brief       BIGINT NOT NULL,
  drafts      BIGINT NOT NULL,
  blocked     BIGINT NOT NULL,
  at          BIGINT NOT NULL
);
CREATE INDEX writings_by_article ON writings (campaign_id, article_id);

CREATE TABLE costs (
  day           BIGINT NOT NULL,
  campaign_id   TEXT COLLATE "C" NOT NULL,
  purpose       TEXT COLLATE "C" NOT NULL,
  calls         BIGINT NOT NULL,
  input_tokens  BIGINT NOT NULL,
  output_tokens BIGINT NOT NULL,
  PRIMARY KEY (day, campaign_id, purpose)
);

CREATE TABLE answers (
  key    BYTEA PRIMARY KEY,
  at     BIGINT NOT NULL,
  answer BYTEA NOT NULL
);
CREATE INDEX answers_by_at ON answers (at);

CREATE TABLE slack_messages (
  candidate_id   TEXT COLLATE "C" NOT NULL,
  channel        TEXT COLLATE "C" NOT NULL,
  ts             TEXT COLLATE "C" NOT NULL,
  revision       BIGINT NOT NULL,
  shown_revision BIGINT NOT NULL,
  shown_status   TEXT COLLATE "C" NOT NULL,
  PRIMARY KEY (candidate_id, channel)
);

CREATE TABLE slack_interactions (
  id TEXT COLLATE "C" PRIMARY KEY,
  at BIGINT NOT NULL
);

CREATE TABLE history (
  campaign_id TEXT COLLATE "C" NOT NULL,
  candidate   BIGINT NOT NULL,
  segment     TEXT COLLATE "C" NOT NULL,
  impressions BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  PRIMARY KEY (campaign_id, candidate, segment)
);

CREATE TABLE holdout_cells (
  campaign_id TEXT COLLATE "C" NOT NULL,
  share       DOUBLE PRECISION NOT NULL,
  held_out    BOOLEAN NOT NULL,
  user_group  BIGINT NOT NULL,
  impressions BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  PRIMARY KEY (campaign_id, share, held_out, user_group)
) WITH (fillfactor = 60);

CREATE TABLE touches (
  user_id    TEXT COLLATE "C" NOT NULL,
  at         BIGINT NOT NULL,
  brand      TEXT COLLATE "C" NOT NULL,
  channel    TEXT COLLATE "C" NOT NULL,
  conversion BOOLEAN NOT NULL,
  repeat     BIGINT NOT NULL,
  value      DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (user_id, at, brand, channel, conversion, repeat)
);

CREATE TABLE further_orders (
  user_id     TEXT COLLATE "C" NOT NULL,
  order_id    TEXT COLLATE "C" NOT NULL,
  campaign_id TEXT COLLATE "C" NOT NULL,
  at          BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (user_id, order_id)
);

CREATE TABLE credits (
  campaign_id TEXT COLLATE "C" NOT NULL,
  candidate   BIGINT NOT NULL,
  segment     TEXT COLLATE "C" NOT NULL,
  topic       BIGINT NOT NULL,
  shown_at    BIGINT NOT NULL,
  impressions BIGINT NOT NULL,
  credit      DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, candidate, segment, topic)
);

INSERT INTO models SELECT loop, 0, TRUE, FALSE, TRUE, 0, NULL, FALSE FROM unnest('{safety,quality,clicks,prompts,weights}'::text[]) loop;

-- This sum hides Postgres's own for floats. Like SQLite's it makes up for rounding (Kahan, Babuška and Neumaier),
-- so that reports are the same on both, in whatever order the rows are read.
CREATE FUNCTION sum_step(state DOUBLE PRECISION[], x DOUBLE PRECISION) RETURNS DOUBLE PRECISION[] LANGUAGE sql IMMUTABLE
  RETURN CASE WHEN x IS NULL THEN state WHEN state IS NULL THEN ARRAY[x, 0] WHEN x = 0 THEN state
    WHEN abs(state[1]) > abs(x) THEN ARRAY[state[1] + x, state[2] + (state[1] - (state[1] + x) + x)]
    ELSE ARRAY[state[1] + x, state[2] + (x - (state[1] + x) + state[1])] END;
CREATE FUNCTION sum_end(state DOUBLE PRECISION[]) RETURNS DOUBLE PRECISION LANGUAGE sql IMMUTABLE RETURN state[1] + state[2];
CREATE AGGREGATE sum(DOUBLE PRECISION) (STYPE = DOUBLE PRECISION[], SFUNC = sum_step, FINALFUNC = sum_end);
