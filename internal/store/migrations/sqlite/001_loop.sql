-- Times are Unix milliseconds unless a comment says otherwise.

CREATE TABLE settings (
  name  TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;

-- Running servers follow this table to learn what to read again.
CREATE TABLE changes (
  kind   TEXT NOT NULL,
  key    TEXT NOT NULL,
  serial BIGINT NOT NULL UNIQUE,
  PRIMARY KEY (kind, key)
) WITHOUT ROWID;

CREATE TABLE keys (
  id         TEXT PRIMARY KEY,
  hash       BLOB NOT NULL,
  role       TEXT NOT NULL,
  name       TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  revoked    BOOLEAN NOT NULL
);

CREATE TABLE sites (host TEXT PRIMARY KEY);

CREATE TABLE user_segments (
  user_id TEXT PRIMARY KEY,
  segment TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE campaigns (
  id       TEXT PRIMARY KEY,
  brand    TEXT NOT NULL,
  settings TEXT -- JSON; NULL for a campaign known only from imported decisions
);

CREATE TABLE candidates (
  campaign_id  TEXT NOT NULL,
  number       INTEGER NOT NULL,
  id           TEXT NOT NULL,
  anchor_id    TEXT NOT NULL,
  parent       INTEGER NOT NULL,
  text         TEXT NOT NULL,
  cta          TEXT NOT NULL,
  image_url    TEXT NOT NULL,
  layout       TEXT NOT NULL,
  status       TEXT NOT NULL,
  reason       TEXT NOT NULL,
  reviewed     BOOLEAN NOT NULL,
  created_at   BIGINT NOT NULL,
  queued_at    BIGINT, -- when it went to review
  passed_by    INTEGER, -- the version of the quality model that let it skip review
  origin_url   TEXT NOT NULL,
  origin_title TEXT NOT NULL,
  writer       TEXT NOT NULL,
  embedder     TEXT NOT NULL,
  sketch       BLOB,
  PRIMARY KEY (campaign_id, number)
);
CREATE INDEX candidates_by_id ON candidates (id);
CREATE INDEX candidates_by_passed_by ON candidates (passed_by, status) WHERE passed_by IS NOT NULL;
CREATE INDEX candidates_by_queued_at ON candidates (queued_at) WHERE queued_at IS NOT NULL;

-- What deciding needs of an article. Every write gives it a new revision.
CREATE TABLE articles (
  revision       INTEGER PRIMARY KEY,
  id             BIGINT NOT NULL UNIQUE,
  read_at        BIGINT NOT NULL,
  digest         BIGINT NOT NULL,
  state          INTEGER NOT NULL,
  topic          INTEGER NOT NULL,
  supplied       BOOLEAN NOT NULL,
  safety_version INTEGER NOT NULL,
  risk           BLOB NOT NULL, -- little-endian float32, one a category
  terms          BLOB NOT NULL, -- little-endian uint32
  embedder       TEXT NOT NULL,
  sketch         BLOB NOT NULL
);

CREATE TABLE pages (
  article_id INTEGER PRIMARY KEY,
  url        TEXT NOT NULL,
  problem    TEXT NOT NULL,
  unsafe     BOOLEAN, -- a person's verdict, if any
  category   TEXT NOT NULL,
  title      TEXT NOT NULL,
  text       TEXT NOT NULL
);

CREATE TABLE embeddings (
  article_id BIGINT NOT NULL,
  embedder   TEXT NOT NULL,
  vector     BLOB NOT NULL, -- little-endian float32
  PRIMARY KEY (article_id, embedder)
);

CREATE TABLE topics (
  embedder TEXT NOT NULL,
  topic    INTEGER NOT NULL,
  articles BIGINT NOT NULL,
  mean     BLOB NOT NULL,
  PRIMARY KEY (embedder, topic)
);

CREATE TABLE jobs (
  article_id  BIGINT NOT NULL,
  campaign_id TEXT NOT NULL, -- '' reads the article; a campaign's id writes candidates for it
  due         BIGINT NOT NULL,
  attempts    INTEGER NOT NULL,
  url         TEXT NOT NULL,
  digest      BIGINT NOT NULL, -- of the supplied text; 0 if there is none
  title       TEXT NOT NULL,
  text        TEXT NOT NULL,
  PRIMARY KEY (article_id, campaign_id)
);
CREATE INDEX jobs_by_due ON jobs (due);

-- The log: slates, decisions and events.

CREATE TABLE lineups (
  id             INTEGER PRIMARY KEY, -- a hash of the rest
  policy_version TEXT NOT NULL,
  body           BLOB -- see slate.go
);

CREATE TABLE slates (
  id        INTEGER PRIMARY KEY,
  lineup_id BIGINT NOT NULL,
  odds      BLOB -- see slate.go
);

CREATE TABLE decisions (
  id            BLOB PRIMARY KEY, -- a version 7 UUID, which holds the time
  campaign_id   TEXT NOT NULL,
  candidate     INTEGER NOT NULL,
  reason        TEXT NOT NULL,
  propensity    DOUBLE PRECISION NOT NULL, -- 0 if an imported row had none
  slate_id      BIGINT NOT NULL,
  user_id       TEXT,
  segment       TEXT,
  features      TEXT, -- one name=value a line
  place         INTEGER NOT NULL, -- see decisions.go
  article_id    BIGINT NOT NULL,
  article_url   TEXT, -- unless pages has it
  holdout_share DOUBLE PRECISION NOT NULL,
  holdout_odds  BLOB,
  foreign_id    TEXT
) WITHOUT ROWID;

CREATE TABLE events (
  request_id  BLOB NOT NULL,
  type        INTEGER NOT NULL, -- impression, viewable, click, conversion, from 0
  at          BIGINT NOT NULL,
  user_id     TEXT, -- of an impression or a click
  campaign_id TEXT, -- of a conversion with an order_id
  order_id    TEXT,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (request_id, type)
) WITHOUT ROWID;
CREATE INDEX events_by_user ON events (user_id, type, request_id) WHERE user_id IS NOT NULL;
CREATE UNIQUE INDEX events_by_order ON events (order_id, campaign_id) WHERE order_id IS NOT NULL;

-- Sums of the log, written in the same transaction as what they count.

CREATE TABLE totals (
  campaign_id TEXT NOT NULL,
  reason      TEXT NOT NULL,
  requests    BIGINT NOT NULL,
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, reason)
) WITHOUT ROWID;

-- Requests that totals does not hold yet; see journal.go.
CREATE TABLE journal (
  serial   INTEGER PRIMARY KEY,
  requests TEXT NOT NULL -- lines of campaign, reason and number
);

CREATE TABLE counts (
  campaign_id TEXT NOT NULL,
  candidate   INTEGER NOT NULL,
  segment     TEXT NOT NULL,
  topic       INTEGER NOT NULL,
  article_id  BIGINT NOT NULL,
  shown_at    BIGINT NOT NULL, -- Unix seconds
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, candidate, segment, topic, article_id)
) WITHOUT ROWID;

CREATE TABLE blocks (
  campaign_id TEXT NOT NULL,
  article_id  BIGINT NOT NULL, -- 0 for those blocked before they were read
  category    INTEGER NOT NULL,
  requests    BIGINT NOT NULL,
  PRIMARY KEY (campaign_id, article_id, category)
) WITHOUT ROWID;

-- Learning.

CREATE TABLE feedback (
  serial       INTEGER PRIMARY KEY,
  fingerprint  BLOB NOT NULL UNIQUE,
  candidate_id TEXT NOT NULL,
  text         TEXT NOT NULL,
  brand        TEXT NOT NULL,
  article      TEXT NOT NULL,
  approved     BOOLEAN NOT NULL,
  brand_fit    DOUBLE PRECISION,
  context_fit  DOUBLE PRECISION,
  originality  DOUBLE PRECISION,
  clarity      DOUBLE PRECISION,
  note         TEXT NOT NULL,
  reviewer     TEXT NOT NULL,
  embedder     TEXT NOT NULL,
  vector       BLOB,
  at           BIGINT NOT NULL
);

CREATE TABLE safety_labels (
  serial   INTEGER PRIMARY KEY,
  digest   BIGINT NOT NULL UNIQUE,
  unsafe   BOOLEAN NOT NULL,
  category TEXT NOT NULL,
  title    TEXT NOT NULL,
  text     TEXT NOT NULL
);

CREATE TABLE models (
  loop      TEXT NOT NULL,
  version   INTEGER NOT NULL,
  live      BOOLEAN NOT NULL,
  pinned    BOOLEAN NOT NULL,
  served    BOOLEAN NOT NULL, -- it has been live, so a rollback may return to it
  fitted_to BIGINT NOT NULL,
  artifact  BLOB, -- NULL for version 0, which is built in
  PRIMARY KEY (loop, version)
);
INSERT INTO models VALUES
  ('safety', 0, TRUE, FALSE, TRUE, 0, NULL),
  ('quality', 0, TRUE, FALSE, TRUE, 0, NULL),
  ('clicks', 0, TRUE, FALSE, TRUE, 0, NULL);

CREATE TABLE runs (
  serial    INTEGER PRIMARY KEY,
  loop      TEXT NOT NULL,
  version   INTEGER NOT NULL,
  promoted  BOOLEAN NOT NULL,
  reason    TEXT NOT NULL,
  metrics   TEXT NOT NULL, -- JSON
  at        BIGINT NOT NULL,
  data_from BIGINT NOT NULL,
  data_to   BIGINT NOT NULL
);
