package spark

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/s2"
)

// A piece is one row as Spark sees it: a task's result, or very many counts. Spark spends far more
// on a row than on a byte, and escapes nothing, so counts travel packed and in base64.
type piece struct {
	task     int    // or noTask, if the body is counts
	checksum uint64 // of all that the task emitted
	body     []byte
}

const (
	noTask     = -1
	pieceMark  = "@adloop:"
	pieceBytes = 256 << 10 // of counts
)

var (
	errPiece   = errors.New("a row from Spark is damaged")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func hash(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

// checksum adds up as counts do, so that reducing leaves its total unchanged.
func checksum(key []byte, count int64) uint64 { return (uint64(hash(key))<<1 | 1) * uint64(count) }

func (p piece) write(w io.Writer, bucket int) error {
	data := s2.EncodeSnappy(nil, append(binary.AppendUvarint(binary.AppendVarint(nil, int64(p.task)), p.checksum), p.body...))
	_, err := fmt.Fprintf(w, "%d\t%s%s\n", bucket, pieceMark, base64.StdEncoding.AppendEncode(nil, binary.LittleEndian.AppendUint32(data, hash(data))))
	return err
}

// parsePiece reads what follows pieceMark.
func parsePiece(text []byte) (piece, error) {
	data, err := base64.StdEncoding.AppendDecode(nil, bytes.TrimSpace(text))
	end := len(data) - crc32.Size
	if err != nil || end < 0 || hash(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return piece{}, errPiece
	}
	data, err = s2.Decode(nil, data[:end])
	rest := bytes.NewBuffer(data)
	task, taskErr := binary.ReadVarint(rest)
	sum, sumErr := binary.ReadUvarint(rest)
	if errors.Join(err, taskErr, sumErr) != nil {
		return piece{}, errPiece
	}
	return piece{int(task), sum, rest.Bytes()}, nil
}

func (p piece) counts(visit func(key []byte, count int64) error) error {
	for rest := bytes.NewBuffer(p.body); rest.Len() > 0; {
		count, countErr := binary.ReadVarint(rest)
		size, sizeErr := binary.ReadUvarint(rest)
		if countErr != nil || sizeErr != nil || size > uint64(rest.Len()) {
			return errPiece
		}
		if err := visit(rest.Next(int(size)), count); err != nil {
			return err
		}
	}
	return nil
}

// A packer gathers counts into pieces, by the bucket of their key.
type packer struct {
	w        io.Writer
	buckets  [][]byte
	checksum uint64
}

func (p *packer) add(key []byte, count int64) error {
	if len(p.buckets) == 0 {
		return errors.New("a task emitted a count in a job that sums none")
	}
	i := int(hash(key) % uint32(len(p.buckets)))
	p.buckets[i] = append(binary.AppendUvarint(binary.AppendVarint(p.buckets[i], count), uint64(len(key))), key...)
	if p.checksum += checksum(key, count); len(p.buckets[i]) < pieceBytes {
		return nil
	}
	return p.flush(i)
}

func (p *packer) flush(bucket int) error {
	body := p.buckets[bucket]
	if p.buckets[bucket] = body[:0]; len(body) == 0 {
		return nil
	}
	return piece{task: noTask, body: body}.write(p.w, bucket)
}

func (p *packer) flushAll() (err error) {
	for bucket := 0; bucket < len(p.buckets) && err == nil; bucket++ {
		err = p.flush(bucket)
	}
	return err
}
