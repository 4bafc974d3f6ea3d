-- SQLite's migration of this number says what the columns hold.

ALTER TABLE decisions ADD COLUMN placement TEXT COLLATE "C";

CREATE TABLE placements (
  id     TEXT COLLATE "C" PRIMARY KEY,
  name   TEXT COLLATE "C" NOT NULL,
  layout TEXT COLLATE "C" NOT NULL,
  paused BOOLEAN NOT NULL
);

CREATE TABLE caps (
  campaign_id TEXT COLLATE "C" PRIMARY KEY,
  total       BIGINT NOT NULL,
  day         BIGINT NOT NULL,
  today       BIGINT NOT NULL
) WITH (fillfactor = 60);
INSERT INTO caps SELECT c.id, count(d.id), 0, 0 FROM campaigns c LEFT JOIN decisions d ON d.campaign_id = c.id AND d.reason <> 'imported'
  WHERE (settings::json ->> 'max_impressions')::numeric > 0 GROUP BY c.id;

CREATE TABLE frequencies (
  user_id     TEXT COLLATE "C" NOT NULL,
  campaign_id TEXT COLLATE "C" NOT NULL,
  times       BYTEA NOT NULL,
  expires     BIGINT NOT NULL,
  PRIMARY KEY (user_id, campaign_id)
) WITH (fillfactor = 60);

CREATE TABLE periods (
  campaign_id TEXT COLLATE "C" NOT NULL,
  start       BIGINT NOT NULL,
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, start)
) WITH (fillfactor = 60);
INSERT INTO periods
  SELECT d.campaign_id, ('x' || encode(substr(d.id, 1, 6), 'hex'))::bit(48)::bigint / 900000 * 900, count(*) FILTER (WHERE type = 0),
    count(*) FILTER (WHERE type = 1), count(*) FILTER (WHERE type = 2), count(*) FILTER (WHERE type = 3), pg_catalog.sum(value)
  FROM events e JOIN decisions d ON d.id = e.request_id GROUP BY 1, 2;
INSERT INTO periods SELECT '', start, sum(impressions), sum(viewable), sum(clicks), sum(conversions), sum(value) FROM periods GROUP BY start;

CREATE TABLE placement_totals (
  campaign_id TEXT COLLATE "C" NOT NULL,
  placement   TEXT COLLATE "C" NOT NULL,
  impressions BIGINT NOT NULL,
  viewable    BIGINT NOT NULL,
  clicks      BIGINT NOT NULL,
  conversions BIGINT NOT NULL,
  value       DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (campaign_id, placement)
) WITH (fillfactor = 60);

CREATE TABLE audit (
  serial  BIGINT PRIMARY KEY,
  at      BIGINT NOT NULL,
  actor   TEXT COLLATE "C" NOT NULL,
  action  TEXT COLLATE "C" NOT NULL,
  subject TEXT COLLATE "C" NOT NULL,
  detail  TEXT COLLATE "C" NOT NULL
);

-- The vectors of articles and creatives, for searching. They are made from other tables, whose
-- changes are queued here, since adding to an HNSW index is too slow to do under the write lock.

CREATE TABLE article_vectors (
  article_id BIGINT NOT NULL,
  embedder   TEXT COLLATE "C" NOT NULL,
  embedding  vector(256) NOT NULL,
  PRIMARY KEY (article_id, embedder)
);
CREATE INDEX article_vectors_by_direction ON article_vectors USING hnsw (embedding vector_cosine_ops);

CREATE TABLE creative_vectors (
  campaign_id TEXT COLLATE "C" NOT NULL,
  number      BIGINT NOT NULL,
  embedder    TEXT COLLATE "C" NOT NULL,
  embedding   vector(256) NOT NULL,
  PRIMARY KEY (campaign_id, number, embedder)
);
CREATE INDEX creative_vectors_by_direction ON creative_vectors USING hnsw (embedding vector_cosine_ops);

-- It spares queries the name of pgvector's schema.
CREATE FUNCTION as_vector(numbers real[]) RETURNS vector LANGUAGE sql IMMUTABLE RETURN numbers::vector;

CREATE TABLE vector_queue (
  serial      BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  campaign_id TEXT COLLATE "C" NOT NULL, -- '' for an article
  number      BIGINT NOT NULL -- of the candidate, or the article's id
);
INSERT INTO vector_queue (campaign_id, number)
  SELECT '', id FROM articles UNION SELECT '', article_id FROM embeddings UNION SELECT campaign_id, number FROM candidates;

CREATE FUNCTION queue_vector() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF TG_OP = 'DELETE' THEN
    NEW := OLD;
  END IF;
  CASE TG_TABLE_NAME
    WHEN 'articles' THEN INSERT INTO adloop.vector_queue (campaign_id, number) VALUES ('', NEW.id);
    WHEN 'embeddings' THEN INSERT INTO adloop.vector_queue (campaign_id, number) VALUES ('', NEW.article_id);
    ELSE INSERT INTO adloop.vector_queue (campaign_id, number) VALUES (NEW.campaign_id, NEW.number);
  END CASE;
  RETURN NULL;
END $$;
CREATE TRIGGER queue_vector AFTER INSERT OR DELETE ON articles FOR EACH ROW EXECUTE FUNCTION queue_vector();
CREATE TRIGGER queue_changed_vector AFTER UPDATE ON articles FOR EACH ROW
  WHEN (OLD.sketch <> NEW.sketch OR OLD.embedder <> NEW.embedder) EXECUTE FUNCTION queue_vector();
CREATE TRIGGER queue_vector AFTER INSERT OR UPDATE OR DELETE ON embeddings FOR EACH ROW EXECUTE FUNCTION queue_vector();
CREATE TRIGGER queue_vector AFTER INSERT OR DELETE ON candidates FOR EACH ROW EXECUTE FUNCTION queue_vector();
CREATE TRIGGER queue_vector AFTER INSERT OR UPDATE OR DELETE ON candidate_embeddings FOR EACH ROW EXECUTE FUNCTION queue_vector();

-- What analysts may read; docs/postgres.md describes it.

CREATE SCHEMA adloop_analytics;

CREATE VIEW adloop_analytics.impressions AS
SELECT coalesce(d.foreign_id, encode(d.id, 'hex')::uuid::text) AS request_id,
  to_timestamp(('x' || encode(substr(d.id, 1, 6), 'hex'))::bit(48)::bigint / 1000.0) AS "timestamp",
  d.campaign_id, b.brand AS brand_id, d.placement, coalesce(d.article_url, p.url) AS article_url,
  c.anchor_id, c.id AS candidate_id, c.text AS creative_text, d.reason, nullif(d.propensity, 0) AS propensity,
  CASE d.reason WHEN 'holdout' THEN 'holdout:' || d.holdout_share WHEN 'default' THEN 'default' ELSE l.policy_version END AS policy_version,
  d.user_id, d.segment, string_to_array(d.features, E'\n') AS features,
  e.impression, e.viewable, e.click, e.conversion, e.value, e.order_id, d.holdout_share, nullif(d.article_id, 0) AS article_id, d.id AS log_key
FROM decisions d
  LEFT JOIN campaigns b ON b.id = d.campaign_id
  LEFT JOIN candidates c ON c.campaign_id = d.campaign_id AND c.number = d.candidate
  LEFT JOIN pages p ON p.article_id = d.article_id
  LEFT JOIN slates s ON s.id = d.slate_id
  LEFT JOIN lineups l ON l.id = s.lineup_id
  -- A plain join would read the events of all times for the decisions of one day.
  LEFT JOIN LATERAL (SELECT count(*) FILTER (WHERE type = 0)::integer AS impression, count(*) FILTER (WHERE type = 1)::integer AS viewable,
      count(*) FILTER (WHERE type = 2)::integer AS click, count(*) FILTER (WHERE type = 3)::integer AS conversion,
      coalesce(sum(value), 0) AS value, max(order_id) FILTER (WHERE type = 3) AS order_id
    FROM events WHERE request_id = d.id) e ON TRUE;

CREATE FUNCTION adloop_analytics.log_key(at timestamptz) RETURNS bytea LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN int8send(greatest(ceil(extract(epoch FROM at) * 1000), 0)::bigint << 16);

CREATE VIEW adloop_analytics.feedback AS
SELECT to_timestamp(at / 1000.0) AS "timestamp", nullif(candidate_id, '') AS candidate_id, text, brand, article, approved,
  brand_fit, context_fit, originality, clarity, note, reviewer
FROM feedback;

CREATE VIEW adloop_analytics.article_embeddings AS
SELECT v.article_id, p.url, p.title, v.embedder, v.embedding
FROM article_vectors v LEFT JOIN pages p USING (article_id);

CREATE VIEW adloop_analytics.creative_embeddings AS
SELECT v.campaign_id, v.number, c.id AS candidate_id, c.anchor_id, c.parent = 0 AS is_anchor, c.status, c.text, v.embedder, v.embedding
FROM creative_vectors v JOIN candidates c USING (campaign_id, number)
WHERE c.status <> 'blocked';

-- The settings make these two use their index, and go on until they have enough rows of the one embedder.
-- Naming a vector loads pgvector, without which only a superuser may name its settings.
SELECT '[1]'::vector;

CREATE FUNCTION adloop_analytics.nearest_creatives(embedder text, target vector, most integer DEFAULT 10, anchors_only boolean DEFAULT FALSE)
RETURNS TABLE (campaign_id text, number bigint, candidate_id text, status text, text text, similarity double precision)
LANGUAGE sql STABLE STRICT SET hnsw.iterative_scan = strict_order SET hnsw.ef_search = 200 SET enable_sort = off SET jit = off
BEGIN ATOMIC
  SELECT c.campaign_id, c.number, c.candidate_id, c.status, c.text, 1 - (c.embedding <=> target)
  FROM adloop_analytics.creative_embeddings c
  WHERE c.embedder = nearest_creatives.embedder AND (NOT anchors_only OR c.is_anchor AND c.status = 'approved')
  ORDER BY c.embedding <=> target LIMIT most;
END;

CREATE FUNCTION adloop_analytics.nearest_articles(embedder text, target vector, most integer DEFAULT 10)
RETURNS TABLE (article_id bigint, url text, title text, similarity double precision)
LANGUAGE sql STABLE STRICT SET hnsw.iterative_scan = strict_order SET hnsw.ef_search = 200 SET enable_sort = off SET jit = off
BEGIN ATOMIC
  SELECT a.article_id, a.url, a.title, 1 - (a.embedding <=> target)
  FROM adloop_analytics.article_embeddings a
  WHERE a.embedder = nearest_articles.embedder
  ORDER BY a.embedding <=> target LIMIT most;
END;
