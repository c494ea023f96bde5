package table

import (
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// EqualityDeletes deletes each row whose key equals that of a row of some other files,
// where NULL equals NULL. The workers read those files, which have the table's format.
type EqualityDeletes struct {
	// Fields need not be the table's. Key has the positions of those that are compared.
	Fields []Field
	Key    []int
	// Files are read only once for data files whose lists start alike, so the newest should come first.
	Files []objstore.Object
}

// keySet holds the keys of some files of deletes.
type keySet struct {
	files []objstore.Object
	// first has the position of the first file that holds each key.
	first    map[string]int
	reserved int64
}

// serves reports whether the set's files and the given ones agree, as far as both go.
func (s *keySet) serves(deletes EqualityDeletes) bool {
	n := min(len(s.files), len(deletes.Files))
	return n > 0 && slices.EqualFunc(s.files[:n], deletes.Files[:n], func(a, b objstore.Object) bool {
		return a.Path == b.Path
	})
}

// deletedIn returns the positions of the deleted rows of a piece of a part, or nil.
// It reads the keys apart from the scan, which may not want them or even know their fields.
func (r *reader) deletedIn(p *Piece) (*roaring.Bitmap, error) {
	if len(p.File.EqualityDeletes) == 0 {
		return p.Deleted, nil
	}
	if p.Part.First+p.To > math.MaxUint32 {
		return nil, pgerror.Unsupported("deletes from file \"%s\", which has 2^32 rows or more", p.File.Path)
	}
	r.keepKeySets(p.File.EqualityDeletes)
	header, whole, deleted := *p.File, *p, roaring.New()
	header.EqualityDeletes = nil
	whole.File, whole.Deleted = &header, nil
	for _, deletes := range p.File.EqualityDeletes {
		set, err := r.keySetOf(deletes)
		if err != nil {
			return nil, err
		}
		err = r.eachKey(deletes, whole, func(key []byte, position int64) error {
			if file, ok := set.first[string(key)]; ok && file < len(deletes.Files) {
				deleted.Add(uint32(position))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	if p.Deleted != nil {
		deleted.Or(p.Deleted.Clone())
	}
	return deleted, nil
}

// keepKeySets frees the sets that serve none of the given deletes.
func (r *reader) keepKeySets(wanted []EqualityDeletes) {
	r.keySets = slices.DeleteFunc(r.keySets, func(set *keySet) bool {
		if slices.ContainsFunc(wanted, set.serves) {
			return false
		}
		r.req.Memory.Release(set.reserved)
		return true
	})
}

// keySetOf returns a set that has the keys of all the files of deletes, and perhaps of later ones.
func (r *reader) keySetOf(deletes EqualityDeletes) (*keySet, error) {
	const entryBytes, reserveStep = 64, 64 << 10
	i := slices.IndexFunc(r.keySets, func(set *keySet) bool { return set.serves(deletes) })
	if i < 0 {
		i, r.keySets = len(r.keySets), append(r.keySets, &keySet{first: map[string]int{}})
	}
	set, spare := r.keySets[i], int64(0)
	add := func(key []byte, _ int64) error {
		if _, known := set.first[string(key)]; known {
			return nil
		}
		set.first[string(key)] = len(set.files)
		if spare -= int64(len(key) + entryBytes); spare >= 0 {
			return nil
		}
		more := reserveStep - spare
		if err := r.req.Memory.Reserve(more); err != nil {
			return err
		}
		set.reserved, spare = set.reserved+more, reserveStep
		return nil
	}
	for len(set.files) < len(deletes.Files) {
		file := deletes.Files[len(set.files)]
		if err := r.eachKey(deletes, wholeFile(file), add); err != nil {
			return nil, err
		}
		set.files = append(set.files, file)
	}
	return set, nil
}

// eachKey visits the key of each row of a piece, with the row's position in its file.
func (r *reader) eachKey(deletes EqualityDeletes, p Piece, visit func(key []byte, position int64) error) error {
	source := *r.source
	source.Fields, source.Unnests = deletes.Fields, false
	req := r.req
	req.Fields, req.Fetched = deletes.Key, nil
	var key []byte
	return source.eachRun(r.ctx, req, p, func(first int64, columns []*vector.Vector) error {
		for row := range columns[0].Len() {
			key = key[:0]
			for i, column := range columns {
				v := column.Value(row)
				key = append(key, byte(vector.Bit(v.Null)))
				if !v.Null {
					key = types.AppendKey(key, deletes.Fields[deletes.Key[i]].Type, v)
				}
			}
			if err := visit(key, first+int64(row)); err != nil {
				return err
			}
		}
		return nil
	})
}
