package table

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sampleBytes is how much text is read at once. Layout and spelling are judged from the first such block.
const sampleBytes = 256 << 10

// A window slides over a stream of text, and shows only valid UTF-8.
type window struct {
	from   io.Reader
	buffer []byte
	start  int   // of the text not yet consumed
	end    int   // of the text known to be valid
	filled int   // the end of what was read, which may split a character
	plain  int   // a place up to which the text has no quote
	line   int   // the line at start
	err    error // why no text follows end
}

func openWindow(content io.Reader) (*window, error) {
	w := &window{from: transform.NewReader(content, unicode.BOMOverride(transform.Nop)), buffer: make([]byte, sampleBytes), line: 1}
	w.fill()
	if bytes.IndexByte(w.buffer[:min(w.filled, 4)], 0) >= 0 {
		return nil, faultf(1, "this is not UTF-8 text; save the file as UTF-8")
	}
	if w.err != nil && !w.atEOF() {
		return nil, w.err
	}
	if w.atEOF() && len(bytes.TrimSpace(w.rest())) == 0 {
		return nil, faultf(0, "the file is empty")
	}
	return w, nil
}

// windowOn returns a window on a copy of text, which starts at the given line.
func windowOn(text []byte, line int) *window {
	w := new(window)
	w.hold(text, line)
	return w
}

// hold is windowOn for a window whose buffer can be used again.
func (w *window) hold(text []byte, line int) {
	*w = window{buffer: append(w.buffer[:0], text...), end: len(text), filled: len(text), line: line, err: io.EOF}
}

func (w *window) rest() []byte { return w.buffer[w.start:w.end] }

// hasQuote reports whether the next n bytes hold a quote.
func (w *window) hasQuote(n int) bool {
	if w.start+n > w.plain {
		w.plain = indexFrom(w.buffer[:w.end], max(w.start, w.plain), '"')
	}
	return w.start+n > w.plain
}

// atEOF reports whether rest is all that remains of the file.
func (w *window) atEOF() bool { return errors.Is(w.err, io.EOF) }

// more makes rest longer, or atEOF true. It invalidates earlier results of rest.
func (w *window) more() error {
	if w.err != nil {
		return w.err
	}
	if w.end-w.start > MaxRowBytes {
		return tooLong(w.line)
	}
	kept := w.buffer[w.start:w.filled]
	if len(kept) > len(w.buffer)/2 {
		w.buffer = make([]byte, min(2*len(w.buffer), MaxRowBytes+utf8.UTFMax))
	}
	w.plain, w.start, w.end, w.filled = 0, 0, w.end-w.start, copy(w.buffer, kept)
	w.fill()
	return nil
}

func (w *window) fill() {
	var err error
	for n := 0; err == nil && w.filled < len(w.buffer); w.filled += n {
		n, err = w.from.Read(w.buffer[w.filled:])
	}
	fresh := w.buffer[w.end:w.filled]
	if !errors.Is(err, io.EOF) {
		fresh = wholeCharacters(fresh)
	}
	if !utf8.Valid(fresh) {
		w.end += validPrefix(fresh)
		w.err = faultf(w.lineAt(w.end-w.start), "this is not UTF-8 text (byte 0x%X); save the file as UTF-8", w.buffer[w.end])
		return
	}
	w.end += len(fresh)
	if w.err = err; err != nil && !w.atEOF() {
		w.err = readFault(w.lineAt(w.end-w.start), err)
	}
}

// lineAt returns the line of an offset into rest.
func (w *window) lineAt(offset int) int { return w.line + bytes.Count(w.rest()[:offset], []byte{'\n'}) }

// advance consumes n bytes.
func (w *window) advance(n int) {
	w.line = w.lineAt(n)
	w.start += n
}

func wholeCharacters(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax+1); i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

func validPrefix(text []byte) (n int) {
	for {
		c, size := utf8.DecodeRune(text[n:])
		if c == utf8.RuneError && size <= 1 {
			return n
		}
		n += size
	}
}
