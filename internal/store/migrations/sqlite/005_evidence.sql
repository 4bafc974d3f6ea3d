-- A sum of the log, like totals; see ad.HoldoutCell.
CREATE TABLE holdout_cells (
  campaign_id TEXT NOT NULL,
  share       DOUBLE PRECISION NOT NULL,
  held_out    BOOLEAN NOT NULL,
  user_group  INTEGER NOT NULL,
  impressions BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  PRIMARY KEY (campaign_id, share, held_out, user_group)
) WITHOUT ROWID;

-- Schema 1 drew the holdout for each request, whoever the user was. GROUP BY would sort the log in memory.
INSERT INTO holdout_cells
  SELECT d.campaign_id, d.holdout_share, d.reason = 'holdout', 0, e.type = 0, e.type = 2
  FROM events e CROSS JOIN decisions d
  WHERE d.id = e.request_id AND e.type IN (0, 2) AND d.holdout_share > 0 AND d.reason IN ('ranked', 'holdout')
  ON CONFLICT DO UPDATE SET impressions = impressions + excluded.impressions, clicks = clicks + excluded.clicks;

INSERT INTO models VALUES ('weights', 0, TRUE, FALSE, TRUE, 0, NULL, FALSE);
