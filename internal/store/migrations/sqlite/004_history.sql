-- What a campaign's ads did before adloop served them. Only decisions read it: it is no part of the log.
CREATE TABLE history (
  campaign_id TEXT NOT NULL,
  candidate   INTEGER NOT NULL,
  segment     TEXT NOT NULL,
  impressions BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  PRIMARY KEY (campaign_id, candidate, segment)
);
