ALTER TABLE candidates ADD COLUMN origin_id BIGINT NOT NULL DEFAULT 0; -- of the article
ALTER TABLE candidates ADD COLUMN program   INTEGER; -- the version of the prompt program that wrote it
ALTER TABLE candidates ADD COLUMN trial     INTEGER; -- the version whose trial it counts in
ALTER TABLE candidates ADD COLUMN trace     TEXT; -- JSON
ALTER TABLE candidates ADD COLUMN judge     TEXT NOT NULL DEFAULT '';
ALTER TABLE candidates ADD COLUMN judgement DOUBLE PRECISION NOT NULL DEFAULT 0; -- log odds
UPDATE candidates SET origin_id = pages.article_id FROM pages WHERE pages.url = candidates.origin_url AND pages.url <> '';
CREATE INDEX candidates_by_trial ON candidates (trial) WHERE trial IS NOT NULL;

-- The vectors of candidates' texts, by an endpoint's model.
CREATE TABLE candidate_embeddings (
  campaign_id TEXT NOT NULL,
  number      INTEGER NOT NULL,
  embedder    TEXT NOT NULL,
  vector      BLOB NOT NULL, -- little-endian float32
  sketch      BLOB NOT NULL,
  PRIMARY KEY (campaign_id, number)
);

-- What each version of the prompt program wrote for each article.
CREATE TABLE writings (
  campaign_id TEXT NOT NULL,
  article_id  BIGINT NOT NULL,
  program     INTEGER NOT NULL,
  brief       BIGINT NOT NULL,
  drafts      INTEGER NOT NULL,
  blocked     INTEGER NOT NULL,
  at          BIGINT NOT NULL
);
CREATE INDEX writings_by_article ON writings (campaign_id, article_id);

CREATE TABLE costs (
  day           INTEGER NOT NULL, -- since 1970, in UTC
  campaign_id   TEXT NOT NULL,
  purpose       TEXT NOT NULL,
  calls         BIGINT NOT NULL,
  input_tokens  BIGINT NOT NULL,
  output_tokens BIGINT NOT NULL,
  PRIMARY KEY (day, campaign_id, purpose)
) WITHOUT ROWID;

-- A cache of what language models answered.
CREATE TABLE answers (
  key    BLOB PRIMARY KEY,
  at     BIGINT NOT NULL,
  answer BLOB NOT NULL
);
CREATE INDEX answers_by_at ON answers (at);

ALTER TABLE models ADD COLUMN challenger BOOLEAN NOT NULL DEFAULT FALSE; -- it is on trial
INSERT INTO models VALUES ('prompts', 0, TRUE, FALSE, TRUE, 0, NULL, FALSE);
