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
