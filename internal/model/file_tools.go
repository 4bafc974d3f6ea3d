package model

// A Tool is a command whose saved models have the same envelope as the server's.
type Tool kind

// The tools.
const (
	CTR         = Tool(kindCTR)
	Attribution = Tool(kindAttribution)
)

// Seal returns the file that holds a payload in a version of the tool's format.
func (t Tool) Seal(version uint16, payload []byte) ([]byte, error) {
	return (&encoder{payload}).seal(kind(t), version)
}

// Open checks a file whose format may be up to newest, and returns its payload.
func (t Tool) Open(file []byte, newest uint16) (payload []byte, version uint16, err error) {
	d, err := unseal(file, kind(t), newest)
	if err != nil {
		return nil, 0, err
	}
	return d.rest, d.version, nil
}
