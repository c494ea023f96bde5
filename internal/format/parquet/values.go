package parquet

import (
	"errors"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/encoding"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Picking codes one by one beats unpacking them all when under one in so many is wanted.
const sparseRatio = 6

// values decodes the values of a chunk's pages, and builds results from them.
// It knows nothing of levels, and counts only values that are not NULL.
type values struct {
	pager *pager
	leaf  *leaf
	// width is the size of a raw value in a vector. If strings is set, that is a view.
	width   int
	strings bool
	// asBytes says that the table takes text for bytea, so any bytes will do.
	asBytes bool

	dictionaryHeader pageHeader
	dictionaryLoaded bool
	dictionaryPage   buffer
	entries          buffer // the dictionary as raw values
	dictionary       *vector.Dictionary

	// The current page holds either codes or PLAIN values.
	isCoded   bool
	codes     encoding.Hybrid
	plain     plainPage
	rewritten buffer

	// The result has length rows.
	length      int
	result      buffer
	lent        []byte // if not nil, the result as it lies in the page
	keepsCodes  bool   // the result is codes into dictionary
	hasPlain    bool   // some values are not from the dictionary
	buffers     [][]byte
	borrowsPage bool // the last of buffers is the current page

	picked, unpacked []uint32
}

func (v *values) open(p *pager, l *leaf) {
	layout := l.rawType().Layout()
	v.pager, v.leaf, v.width, v.strings = p, l, layout.Size(), layout == types.LayoutBytes
	v.dictionaryHeader, v.dictionaryLoaded, v.dictionary = pageHeader{}, false, nil
	v.entries = v.entries[:0]
}

func (v *values) close() {
	for _, b := range []*buffer{&v.dictionaryPage, &v.entries, &v.rewritten, &v.result} {
		b.free(v.pager.account)
	}
}

// start begins on data, the part of page that holds count values. It may
// replace the page with a PLAIN one.
func (v *values) start(page *buffer, data []byte, count int, e valueEncoding) (err error) {
	v.borrowsPage = false
	v.isCoded = count > 0 && (e == encodingDictionary || e == encodingPlainDictionary)
	switch {
	case count == 0:
		return nil
	case v.isCoded && len(data) == 0:
		return errShortPage
	case v.isCoded:
		if err := v.codes.Reset(data[1:], int(data[0])); err != nil || v.dictionaryLoaded {
			return err
		}
		return v.loadDictionary()
	}
	if data, err = v.toPlain(page, data, count, e); err != nil {
		return err
	}
	return v.plain.reset(v.leaf, data, count, v.asBytes)
}

// toPlain returns data as PLAIN, with a byte for each boolean.
func (v *values) toPlain(page *buffer, data []byte, count int, e valueEncoding) (plain []byte, err error) {
	p, size, account := v.leaf.physical, v.leaf.size(), v.pager.account
	switch {
	case p == physicalBoolean && (e == encodingPlain || e == encodingRLE):
		plain, err = encoding.BooleansToBytes(data, count, e == encodingRLE, v.pager.scratch.allocator(account), v.rewritten.allocator(account))
	case e == encodingPlain:
		return data, nil
	case e == encodingDeltaIntegers && (p == physicalInt32 || p == physicalInt64):
		plain, err = encoding.DeltasToPlain(data, count, size, v.rewritten.allocator(account))
	case (e == encodingDeltaLengths || e == encodingDeltaStrings) && v.strings:
		strings := encoding.Strings{Count: count, Prefixed: e == encodingDeltaStrings, Size: size}
		plain, err = strings.ToPlain(data, v.pager.scratch.allocator(account), v.rewritten.allocator(account))
	case e == encodingStreams && size > 1, e == encodingStreams && p == physicalFixedBytes:
		plain, err = encoding.StreamsToPlain(data, count, size, v.rewritten.allocator(account))
	default:
		return nil, pgerror.Unsupported("Parquet encoding %d for type %s", e, v.leaf.sqlType)
	}
	*page, v.rewritten = v.rewritten, *page
	return plain, err
}

func (v *values) loadDictionary() error {
	h, count := &v.dictionaryHeader, int(v.dictionaryHeader.count)
	if count == 0 {
		return errors.New("a page refers to a dictionary that is missing")
	}
	if err := v.pager.load(h, &v.dictionaryPage); err != nil {
		return err
	}
	data, err := v.toPlain(&v.dictionaryPage, v.dictionaryPage, count, encodingPlain)
	if err != nil {
		return err
	}
	var page plainPage
	if err := page.reset(v.leaf, data, count, v.asBytes); err != nil {
		return err
	}
	v.dictionaryLoaded = true
	if !v.strings {
		v.entries, v.dictionaryPage = v.dictionaryPage[:count*v.width], v.entries
		return nil
	}
	if err := v.entries.resize(v.pager.account, count*v.width); err != nil {
		return err
	}
	if err := page.views(as[vector.View](v.entries), 0, 0, nil); err != nil {
		return err
	}
	if v.leaf.convert == nil {
		entries := vector.New(v.leaf.sqlType)
		entries.Borrow(v.entries, nil)
		entries.Buffers = [][]byte{data}
		v.dictionary = vector.NewDictionary(entries)
	}
	return nil
}

// begin starts a result of n rows.
func (v *values) begin(n int) error {
	v.length, v.lent, v.keepsCodes, v.borrowsPage = n, nil, false, false
	v.hasPlain = false
	v.buffers = append(v.buffers[:0], nil) // the first is the dictionary's
	return v.result.resize(v.pager.account, max(n, vector.BatchSize)*v.width)
}

// read puts n of the page's values at position at of the result: those from
// first on or, if offsets is not nil, those at first+offsets[i].
func (v *values) read(at, first, n int, offsets []int32) error {
	if at == 0 {
		v.keepsCodes = v.isCoded && v.dictionary != nil
	}
	switch {
	case n == 0:
		return nil
	case v.isCoded:
		return v.readCoded(at, first, n, offsets)
	case v.keepsCodes:
		v.dropCodes(at)
	}
	v.hasPlain = true
	dst := v.result[at*v.width : (at+n)*v.width]
	switch {
	case v.strings:
		if !v.borrowsPage {
			v.buffers, v.borrowsPage = append(v.buffers, v.plain.data), true
		}
		return v.plain.views(as[vector.View](dst), len(v.buffers)-1, first, offsets)
	case offsets != nil:
		gather(dst, v.plain.data, v.width, first, offsets)
	case n == v.length:
		v.lent = v.plain.data[first*v.width:][:len(dst)]
	default:
		copy(dst, v.plain.data[first*v.width:])
	}
	return nil
}

func (v *values) readCoded(at, first, n int, offsets []int32) (err error) {
	var codes []uint32
	if v.keepsCodes {
		codes = as[uint32](v.result)[at : at+n]
	} else {
		v.picked = vector.Sized(v.picked, n)
		codes = v.picked
	}
	var most uint32
	if offsets == nil {
		most, err = v.codes.Read(codes, first)
	} else if from, to := int(offsets[0]), int(offsets[n-1])+1; n*sparseRatio < to-from {
		most, err = v.codes.Pick(codes, first, offsets)
	} else {
		v.unpacked = vector.Sized(v.unpacked, to)
		most, err = v.codes.Read(v.unpacked[from:], first+from)
		gatherElements(codes, v.unpacked, 0, offsets)
	}
	switch {
	case err != nil:
		return err
	case int(most) >= len(v.entries)/v.width:
		return errors.New("a page refers to an entry that its dictionary lacks")
	case !v.keepsCodes:
		gather(v.result[at*v.width:], v.entries, v.width, 0, codes)
	}
	return nil
}

// dropCodes turns the first n rows of the result from codes into views, for a
// writer that gave up on its dictionary part of the way through.
func (v *values) dropCodes(n int) {
	v.picked = append(v.picked[:0], as[uint32](v.result)[:n]...)
	gather(v.result, v.entries, v.width, 0, v.picked)
	v.keepsCodes = false
}

// spread moves the count values at position at to the rows that are not NULL.
func (v *values) spread(at, count int, nulls []bool) {
	switch {
	case v.keepsCodes || v.width == 4:
		encoding.Spread(as[int32](v.result)[at:], count, nulls)
	case v.width == 8:
		encoding.Spread(as[int64](v.result)[at:], count, nulls)
	case v.strings:
		encoding.Spread(as[vector.View](v.result)[at:], count, nulls)
	default:
		encoding.Spread(v.result[at:], count, nulls)
	}
}

// finish makes out the result.
func (v *values) finish(out *vector.Vector) {
	switch {
	case v.keepsCodes:
		out.Borrow(v.result[:4*v.length], v.dictionary)
	case v.lent != nil:
		out.Borrow(v.lent, nil)
	default:
		out.Borrow(v.result[:v.length*v.width], nil)
		if v.strings {
			v.buffers[0], out.Buffers = v.dictionaryPage, v.buffers
		}
	}
}

// gather copies the elements of src at base+indexes[i], of width bytes each, to dst.
func gather[I int32 | uint32](dst, src []byte, width, base int, indexes []I) {
	switch width {
	case 1:
		gatherElements(dst, src, base, indexes)
	case 4:
		gatherElements(as[int32](dst), as[int32](src), base, indexes)
	case 8:
		gatherElements(as[int64](dst), as[int64](src), base, indexes)
	default:
		gatherElements(as[vector.View](dst), as[vector.View](src), base, indexes)
	}
}

// gatherElements checks no bounds, which doubles its speed. Codes are checked
// as they are unpacked, and a page's length against its count of values.
func gatherElements[T any, I int32 | uint32](dst, src []T, base int, indexes []I) {
	start, size := unsafe.Pointer(unsafe.SliceData(src)), int(unsafe.Sizeof(src[0]))
	at := func(index I) T { return *(*T)(unsafe.Add(start, (base+int(index))*size)) }
	dst = dst[:len(indexes)]
	i := 0
	for ; i+8 <= len(indexes); i += 8 {
		d, x := (*[8]T)(dst[i:i+8]), (*[8]I)(indexes[i:i+8])
		d[0], d[1], d[2], d[3] = at(x[0]), at(x[1]), at(x[2]), at(x[3])
		d[4], d[5], d[6], d[7] = at(x[4]), at(x[5]), at(x[6]), at(x[7])
	}
	for ; i < len(indexes); i++ {
		dst[i] = at(indexes[i])
	}
}
