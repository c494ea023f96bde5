package iceberg

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// The IDs of the columns of a file of position deletes.
const (
	pathField     = 2147483546
	positionField = 2147483545
)

var positionFields = []table.Field{
	{Name: "file_path", Type: types.Text, ID: pathField, Names: []string{"file_path"}, Default: types.Null},
	{Name: "pos", Type: types.Int8, ID: positionField, Names: []string{"pos"}, Default: types.Null},
}

var errFarPosition = pgerror.Unsupported("deleting a row at position 2^32 or beyond")

// positions has the deleted rows of some data files, by their paths.
type positions map[string]*roaring.Bitmap

func (p positions) weight() int {
	weight := 256
	for path, deleted := range p {
		weight += 128 + len(path) + int(deleted.GetSizeInBytes())
	}
	return weight
}

func (e *entry) isVector() bool { return e.format == "PUFFIN" }

// positionsIn returns what a file of position deletes, or a deletion vector, holds.
func (s *scan) positionsIn(ctx context.Context, e *entry) (positions, error) {
	check, read := s.checkParquet, s.readPositions
	if e.isVector() {
		check, read = func(ctx context.Context, e *entry) error { return s.check(ctx, e.Path) }, s.readVector
	}
	if err := check(ctx, e); err != nil {
		return nil, err
	}
	return s.format.positions.Get(ctx, s.keyOf(e.Path, e.Size, e.offset), func(ctx context.Context) (positions, error) {
		return read(ctx, e)
	})
}

func (s *scan) readPositions(ctx context.Context, e *entry) (positions, error) {
	def := table.Definition{
		Fields: positionFields, Format: table.Parquet, Stores: s.stores, Options: s.options,
		Remote: table.IsRemote(e.Path),
	}
	all := positions{}
	var recorded string
	var deleted *roaring.Bitmap
	err := s.format.cache.ReadFile(ctx, def, e.Object, func(columns []*vector.Vector) error {
		for row := range columns[0].Len() {
			path, position := columns[0].Value(row), columns[1].Value(row)
			switch {
			case path.Null || position.Null || position.N < 0:
				return blame(e.Path, errors.New("a position delete lacks its file or its position"))
			case position.N > math.MaxUint32:
				return blame(e.Path, errFarPosition)
			case deleted == nil || path.S != recorded:
				recorded = strings.Clone(path.S)
				deleted = all.of(s.locate(recorded))
			}
			deleted.Add(uint32(position.N))
		}
		return nil
	})
	return all, err
}

func (p positions) of(path string) *roaring.Bitmap {
	if p[path] == nil {
		p[path] = roaring.New()
	}
	return p[path]
}

// readVector reads one blob of a Puffin file. The entry says where it is, so the footer is not needed.
func (s *scan) readVector(ctx context.Context, e *entry) (positions, error) {
	file, err := s.open(ctx, e.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	blob, err := readRange(file, e.offset, e.length)
	if err != nil {
		return nil, blame(e.Path, err)
	}
	deleted, err := parseVector(blob)
	if err == nil && e.target == "" {
		err = errors.New("a deletion vector names no data file")
	}
	return positions{e.target: deleted}, blame(e.Path, err)
}

const vectorMagic = "\xd1\xd3\x39\x64"

// parseVector takes a length, the magic, a 64-bit Roaring bitmap, and a checksum of the two before it.
// Such a bitmap is a count of 32-bit ones, each of which follows the high half of its positions.
func parseVector(blob []byte) (_ *roaring.Bitmap, err error) {
	const lengthSize, countSize, keySize, checksumSize = 4, 8, 4, 4
	defer format.CatchDamage(&err)
	if len(blob) < lengthSize+len(vectorMagic)+countSize+checksumSize {
		return nil, format.ErrCutShort
	}
	body, checksum := blob[lengthSize:len(blob)-checksumSize], blob[len(blob)-checksumSize:]
	bitmaps, marked := bytes.CutPrefix(body, []byte(vectorMagic))
	if !marked || crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(checksum) {
		return nil, errors.New("a deletion vector fails its checksum")
	}
	deleted, count, rest := roaring.New(), binary.LittleEndian.Uint64(bitmaps), bitmaps[countSize:]
	switch {
	case count == 0:
		return deleted, nil
	case len(rest) < keySize:
		return nil, format.ErrCutShort
	case count > 1 || binary.LittleEndian.Uint32(rest) != 0:
		return nil, errFarPosition
	}
	if _, err := deleted.ReadFrom(bytes.NewReader(rest[keySize:])); err != nil {
		return nil, err
	}
	return deleted, deleted.Validate()
}

// writePositions writes the positions that a change deletes, and returns the file's entry.
func (r *root) writePositions(ctx context.Context, f *writtenFile, c *change) (fullEntry, error) {
	data, err := encodePositions(ctx, c, compressionOf(r.Properties))
	if err != nil {
		return fullEntry{}, err
	}
	store, err := r.storeOf(ctx, r.locate(f.Path))
	if err != nil {
		return fullEntry{}, err
	}
	// Equal bounds are how readers of version 2 know that the file is for one data file alone.
	target := c.entry.recordedPath
	f.Size, f.Rows = int64(len(data)), int64(c.deleted.GetCardinality())
	f.Metrics = []writtenMetrics{{ID: pathField, Lower: []byte(target), Upper: []byte(target)}}
	e := f.record(holdsPositions, c.entry.partition)
	e.File.Target = &target
	return e, store.Put(ctx, objstore.PutRequest{Path: r.locate(f.Path), Data: data})
}

func encodePositions(ctx context.Context, c *change, compression string) ([]byte, error) {
	var file bytes.Buffer
	encoder, err := parquet.NewExportWriter(&file, []parquet.Field{
		{Name: "file_path", ID: pathField, Type: types.Text},
		{Name: "pos", ID: positionField, Type: types.Int8, Unique: true},
	}, compression)
	if err != nil {
		return nil, err
	}
	b := vector.NewBatch([]types.Type{types.Text, types.Int8})
	buffer := make([]uint32, vector.BatchSize)
	for rows := c.deleted.ManyIterator(); ctx.Err() == nil; {
		n := rows.NextMany(buffer)
		if n == 0 {
			err := encoder.Close()
			return file.Bytes(), err
		}
		b.Reset(n)
		b.Columns[0].Fill(types.TextValue(c.entry.recordedPath), n)
		for i, position := range buffer[:n] {
			b.Columns[1].Int64s()[i] = int64(position)
		}
		if err := encoder.Write(b); err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}
