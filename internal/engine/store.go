package engine

import (
	"context"
	"time"

	"github.com/adloop/adloop/internal/ad"
	"github.com/adloop/adloop/internal/learn"
)

// A Store is what an Engine needs of a database.
type Store interface {
	Log
	Settings
	Articles
	Jobs
	Candidates
	Language
	Cluster
	learn.Store
}

// A Log takes decisions and events.
type Log interface {
	Commit(*ad.Batch) ([]ad.Receipt, error)
	Probe(context.Context) error
	Delivered(context.Context) (map[string]ad.Delivered, error)
	Barred(ctx context.Context, userID string, now time.Time) ([]string, error)
	ForgetFrequencies(ctx context.Context, now time.Time) error
	FoldArticles(ctx context.Context, campaignID string, idleSince time.Time) error
}

// Settings are what people have configured, and the feed of changes to it.
type Settings interface {
	Changes(ctx context.Context, after int64) ([]ad.Change, error)
	Keys(context.Context) ([]ad.Key, error)
	Sites(context.Context) ([]string, error)
	Placements(context.Context) ([]ad.Placement, error)
	UserSegments(ctx context.Context, visit func(user, segment string)) error
	CampaignRecord(ctx context.Context, id string) (ad.CampaignRecord, error)
}

// Articles are those that have been read.
type Articles interface {
	Articles(ctx context.Context, after int64, visit func(*ad.Article)) (last int64, err error)
	Document(context.Context, ad.ArticleID) (*ad.Document, error)
	ArticleVerdicts(ctx context.Context, after int64, visit func(*ad.Document)) error
	UpdateArticles(context.Context, []ad.ArticleID, ad.ArticleUpdate) error
	ForgetUnreadable(ctx context.Context, before int64) error
	Topics(ctx context.Context, embedder string) ([]ad.TopicCentre, error)
}

// Jobs is the durable queue.
type Jobs interface {
	DueJobs(ctx context.Context, now time.Time, kind ad.JobKind, limit int) ([]ad.Job, error)
	EndJobs(context.Context, []ad.Job) error
	PostponeJob(context.Context, ad.Job) error
	FinishReading(context.Context, []ad.Job, []ad.ArticleUpdate) error
	FinishWriting(context.Context, ad.Job, []ad.Candidate) error
	DropWriting(ctx context.Context, kept int) error
}

// Candidates are the campaigns' pools.
type Candidates interface {
	Texts(ctx context.Context, campaignID string) ([]string, error)
	QueuedSince(context.Context, time.Time) (map[string]int, error)
	Passes(ctx context.Context, qualityVersion int) (passed, rejected int, err error)
	ApprovalsByBrand(context.Context) (map[string]int, error)
	SetStatuses(context.Context, []ad.Candidate) error
}

// Language is the record of what language models have done.
type Language interface {
	Written(ctx context.Context, campaignID string, article ad.ArticleID, brief int64, since time.Time) (bool, error)
	AddWritings(context.Context, []ad.Writing) error
	SetEmbeddings(context.Context, []*ad.Document, []ad.Embedded) error
	SetAppraisals(context.Context, []*ad.Candidate) error
	ForgetAnswers(ctx context.Context, before time.Time) error
}
