package table

import "bytes"

type jsonSource struct {
	source
	object []byte
	empty  bool
}

func isJSON(text []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) }
func openJSON(*window) (*jsonSource, *header, error) {
	return nil, nil, faultf(0, "JSON cannot be read yet")
}
func (*jsonSource) watch([]string) int { return absent }

type parquetSource struct {
	source
	err error
}

func openParquet(*input) (*parquetSource, *header, error) {
	return nil, nil, faultf(0, "Parquet cannot be read yet")
}
func (*parquetSource) close()                     {}
func (*parquetSource) progress() float64          { return -1 }
func (*parquetSource) number(int) (float64, bool) { return 0, false }
