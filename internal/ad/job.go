package ad

import "time"

// A Job is background work that survives a restart: reading an article or,
// when it names a campaign, writing candidates for that article.
type Job struct {
	Article    ArticleID
	CampaignID string
	URL        string
	Page       *Page // the text, if the caller supplied it
	Due        time.Time
	Attempts   int
}

// A JobKind says which worker does a job.
type JobKind uint8

// The kinds of job.
const (
	FetchJob JobKind = iota
	ReadJob          // of text that was supplied
	WriteJob
)

// Kind returns the job's kind.
func (j *Job) Kind() JobKind {
	switch {
	case j.CampaignID != "":
		return WriteJob
	case j.Page != nil:
		return ReadJob
	}
	return FetchJob
}
