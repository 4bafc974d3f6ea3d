CREATE INDEX feedback_by_candidate ON feedback (candidate_id);

CREATE TABLE slack_messages (
  candidate_id   TEXT NOT NULL,
  channel        TEXT NOT NULL,
  ts             TEXT NOT NULL, -- Slack's name for the message
  revision       BIGINT NOT NULL, -- grows with each change to the candidate's labels
  shown_revision BIGINT NOT NULL,
  shown_status   TEXT NOT NULL,
  PRIMARY KEY (candidate_id, channel)
);

-- Recent clicks and dialogs, so that none counts twice.
CREATE TABLE slack_interactions (
  id TEXT PRIMARY KEY,
  at BIGINT NOT NULL
);
