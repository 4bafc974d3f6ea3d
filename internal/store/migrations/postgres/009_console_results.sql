CREATE INDEX candidates_by_status ON candidates (status, created_at, campaign_id, parent) WHERE parent <> 0 OR status = 'rejected';
CREATE INDEX articles_by_topic ON articles (topic, revision);
-- A URL may be longer than an entry of an index.
CREATE INDEX pages_with_verdict ON pages (article_id) WHERE unsafe IS NOT NULL;

-- Slow work that someone has asked for in the console. Any server can show it, and none of it needs to be kept.
CREATE TABLE console_tasks (
  id         TEXT COLLATE "C" PRIMARY KEY,
  kind       TEXT COLLATE "C" NOT NULL,
  question   TEXT COLLATE "C" NOT NULL,
  title      TEXT COLLATE "C" NOT NULL,
  state      TEXT COLLATE "C" NOT NULL,
  progress   DOUBLE PRECISION NOT NULL,
  started_at BIGINT NOT NULL,
  alive_at   BIGINT NOT NULL,
  outcome    TEXT COLLATE "C" NOT NULL -- JSON, or why it failed
);
