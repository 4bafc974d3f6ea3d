CREATE INDEX candidates_by_status ON candidates (status, created_at, campaign_id, parent) WHERE parent <> 0 OR status = 'rejected';
CREATE INDEX articles_by_topic ON articles (topic, revision);
CREATE INDEX pages_with_verdict ON pages (url) WHERE unsafe IS NOT NULL;

-- Slow work that someone has asked for in the console. Any server can show it, and none of it needs to be kept.
CREATE TABLE console_tasks (
  id         TEXT PRIMARY KEY,
  kind       TEXT NOT NULL,
  question   TEXT NOT NULL,
  title      TEXT NOT NULL,
  state      TEXT NOT NULL,
  progress   DOUBLE PRECISION NOT NULL,
  started_at BIGINT NOT NULL,
  alive_at   BIGINT NOT NULL,
  outcome    TEXT NOT NULL -- JSON, or why it failed
);
