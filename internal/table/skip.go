package table

import "bytes"

// Skip passes over n rows, or all that remain, and returns their number. It is several times faster
// than Next, counts rows just as that does, and may miss their faults.
func (r *Reader) Skip(n int) (skipped int) {
	for skipped < n {
		if r.csv != nil && r.err == nil {
			skipped += r.csv.skipPlain(n - skipped)
		}
		if p := r.parquet; p != nil && r.err == nil && !r.rationed {
			rows := min(int64(n-skipped), p.last-p.row)
			p.row, skipped = p.row+rows, skipped+int(rows)
		}
		if skipped == n || !r.Next() {
			break
		}
		skipped++
	}
	r.onRow = false
	return skipped
}

// skipPlain passes over up to n of the lines in hand, for as long as each is surely one row of data.
func (s *csvSource) skipPlain(n int) (skipped int) {
	title := s.layout.header.titles[0]
	for rest := s.text.rest(); skipped < n && s.totals.line == 0; skipped++ {
		end := bytes.IndexByte(rest, s.newline)
		if end <= 0 || rest[0]-'0' > 'z'-'0' || rest[0] == s.separator || title != "" && rest[0] == title[0] ||
			mayBeTotalLabel(rest) || s.text.hasQuote(end) {
			break
		}
		rest = rest[end+1:]
		s.text.start += end + 1
		s.text.line++
	}
	return skipped
}
