package delta

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// deletionVector is how the log describes the positions of a file's deleted rows.
type deletionVector struct {
	Storage      string `json:"storageType"`
	PathOrInline string `json:"pathOrInlineDv"`
	Offset       int64  `json:"offset"`
	Size         int64  `json:"sizeInBytes"`
	Cardinality  int64  `json:"cardinality"`
}

// deletionID says where a deletion vector is: in a file, or inline.
type deletionID struct {
	path   string
	offset int64
	inline string
}

// deletion is a deletion vector that has been located. It has size bytes, and deletes so many rows.
type deletion struct {
	deletionID
	size, rows int64
}

type deletionKey struct {
	table cache.Fingerprint
	// version is that of the data file.
	version string
	deletion
}

func (v *deletionVector) locate(root string) (*deletion, error) {
	const uuidLength = 20
	// A file starts with a byte for its version.
	d := &deletion{deletionID{offset: cmp.Or(v.Offset, 1)}, v.Size, v.Cardinality}
	if d.offset < 0 || d.size < 0 || d.size > math.MaxInt32 || d.rows < 0 {
		return nil, errors.New("a deletion vector has an impossible offset or size")
	}
	var err error
	switch v.Storage {
	case "i":
		d.inline = v.PathOrInline
	case "p":
		d.path, err = resolve(root, v.PathOrInline)
	case "u":
		cut := max(len(v.PathOrInline)-uuidLength, 0)
		id, ok := decodeZ85(v.PathOrInline[cut:])
		if !ok || len(id) != 16 {
			return nil, fmt.Errorf("\"%s\" names no deletion vector", v.PathOrInline)
		}
		if cut > 0 {
			root = objstore.Join(root, v.PathOrInline[:cut])
		}
		d.path = fmt.Sprintf("%s/deletion_vector_%x-%x-%x-%x-%x.bin", root, id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	default:
		err = pgerror.Unsupported("a deletion vector of storage type \"%s\"", v.Storage)
	}
	return d, err
}

// readDeletion returns the rows that are deleted from a data file.
func (l *log) readDeletion(ctx context.Context, file *dataFile) (*roaring.Bitmap, error) {
	d := file.deletion
	if d.path == "" {
		data, _ := decodeZ85(d.inline)
		rows, err := decodeBitmap(data[:min(int64(len(data)), d.size)], d.rows)
		if err != nil {
			return nil, inFile(l.folder(), fmt.Errorf("for file \"%s\", %w", file.Object.Path, err))
		}
		return rows, nil
	}
	store, err := l.storeOf(ctx, d.path)
	if err != nil {
		return nil, err
	}
	r, err := store.Open(ctx, objstore.OpenRequest{Path: d.path})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// The vector lies between its size and its checksum.
	if d.offset > r.Size()-d.size-8 {
		return nil, damaged(d.path, "it is too short")
	}
	framed := make([]byte, 4+d.size+4)
	if n, err := r.ReadAt(framed, d.offset); n < len(framed) {
		return nil, err
	}
	data := framed[4 : 4+d.size]
	size, checksum := binary.BigEndian.Uint32(framed), binary.BigEndian.Uint32(framed[4+d.size:])
	if int64(size) != d.size || checksum != crc32.ChecksumIEEE(data) {
		return nil, damaged(d.path, "the deletion vector at offset %d has the wrong size or checksum", d.offset)
	}
	rows, err := decodeBitmap(data, d.rows)
	return rows, inFile(d.path, err)
}

const bitmapMagic = 1681511377

var errBitmap = errors.New("the deletion vector is malformed")

// decodeBitmap reads a magic number and a count of buckets. Each of those has the
// upper half of some positions, and a Roaring bitmap of their lower halves.
func decodeBitmap(data []byte, cardinality int64) (rows *roaring.Bitmap, err error) {
	// The library trusts its input in places.
	defer func() {
		if recover() != nil {
			rows, err = nil, errBitmap
		}
	}()
	if len(data) < 12 || binary.LittleEndian.Uint32(data) != bitmapMagic {
		return nil, errBitmap
	}
	rows = roaring.New()
	switch buckets, rest := binary.LittleEndian.Uint64(data[4:]), data[12:]; {
	case buckets == 0:
	case len(rest) < 4:
		return nil, errBitmap
	case buckets > 1 || binary.LittleEndian.Uint32(rest) != 0:
		return nil, pgerror.Unsupported("a deletion vector for a file of more than 2^32 rows")
	default:
		if _, err := rows.ReadFrom(bytes.NewReader(rest[4:])); err != nil || !ascends(rows, cardinality) {
			return nil, errBitmap
		}
	}
	if count := rows.GetCardinality(); count != uint64(cardinality) {
		return nil, fmt.Errorf("the deletion vector has %d rows, where the log says %d", count, cardinality)
	}
	return rows, nil
}

// ascends reports whether a bitmap's first values are in order, as the scan needs. The library's
// own check would also refuse sound bitmaps whose containers are not the smallest possible.
func ascends(rows *roaring.Bitmap, count int64) bool {
	previous := int64(-1)
	for it := rows.Iterator(); it.HasNext() && count > 0; count-- {
		next := int64(it.Next())
		if next <= previous {
			return false
		}
		previous = next
	}
	return true
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// decodeZ85 reads ZeroMQ's base 85, which has five digits for four bytes. Where the last
// group has fewer bytes, some writers start it with a # for each that it lacks.
func decodeZ85(text string) (data []byte, ok bool) {
	for ; len(text) >= 5; text = text[5:] {
		digits := text[:5]
		if len(text) == 5 {
			digits = strings.TrimLeft(digits, "#")
		}
		var word uint64
		for i := range len(digits) {
			digit := strings.IndexByte(z85Digits, digits[i])
			if digit < 0 {
				return nil, false
			}
			word = word*85 + uint64(digit)
		}
		size := len(digits) - 1
		if size < 1 || word>>(8*size) != 0 {
			return nil, false
		}
		data = append(data, binary.BigEndian.AppendUint64(nil, word)[8-size:]...)
	}
	return data, text == ""
}
