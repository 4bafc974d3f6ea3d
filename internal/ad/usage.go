package ad

// Usage is what calls to a language model cost.
type Usage struct {
	Calls        int64 `json:"calls"`
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
}

// Add adds other usage to this.
func (u *Usage) Add(other Usage) {
	u.Calls += other.Calls
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
}

// Tokens returns those of input and output together.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// A Purpose is what tokens were spent on. The values are stored.
type Purpose string

// The purposes.
const (
	ForWriting   Purpose = "writing"
	ForJudging   Purpose = "judging"
	ForCompiling Purpose = "compiling"
	ForEmbedding Purpose = "embedding"
	ForCommands  Purpose = "commands" // that a person ran, which no daily budget limits
)

// A Cost is the usage of one campaign for one purpose.
type Cost struct {
	CampaignID string  `json:"campaign_id" doc:"Empty for work that all campaigns share."`
	Purpose    Purpose `json:"purpose" enum:"writing,judging,compiling,embedding,commands"`
	Usage
}
