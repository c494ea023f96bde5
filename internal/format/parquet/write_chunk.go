package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/codec"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/encoding"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// A page ends once it has so many bytes of plain values, or so many slots.
const (
	pageBytes = 512 << 10
	pageSlots = 128 << 10
)

// chunkWriter makes the chunks of one leaf.
//
// A chunk starts with a dictionary. If that grows too large, the rest of the chunk is plain,
// and so is the page in hand unless the dictionary has served it well. The next few
// chunks then do not try. Statistics and Bloom filters see each stored value once:
// in the dictionary's page, or in a plain one.
type chunkWriter struct {
	*writtenLeaf
	encoder    *pageEncoder
	dictionary dictionaryBuilder
	// coding says that values go to the dictionary, which the next idle chunks will do without.
	coding bool
	idle   int

	// The page in hand has so many slots. Their definitions are left out for as long as all have a value.
	slotCount int
	slots     slotLevels
	codes     []uint16
	plain     []byte

	// plainSize is what all of the chunk would take without a dictionary.
	plainSize int
	summary   summary
	// The finished parts of the chunk.
	written                      writtenChunk
	dictionaryPage, pages, bloom []byte
}

func newChunkWriter(l *writtenLeaf, encoder *pageEncoder, groupRows int) *chunkWriter {
	c := &chunkWriter{writtenLeaf: l, encoder: encoder}
	// Numbers that repeat less than this compress better without a dictionary. Strings are also read faster with one.
	c.dictionary.mostEntries = groupRows / 5
	if l.physical == physicalBytes {
		c.dictionary.mostEntries = groupRows / 3
	}
	c.dictionary.hasLengths = l.physical == physicalBytes
	c.reset()
	return c
}

func (c *chunkWriter) reset() {
	c.coding = c.idle == 0 && !c.unique && c.physical != physicalBoolean
	c.idle = max(c.idle-1, 0)
	c.dictionary.reset()
	c.summary = summary{hashes: c.summary.hashes[:0]}
	c.plainSize, c.written = 0, writtenChunk{leaf: c.writtenLeaf}
	c.dictionaryPage, c.pages, c.bloom = c.dictionaryPage[:0], c.pages[:0], c.bloom[:0]
}

// add takes the slots of some whole rows, and the values of those that have one.
func (c *chunkWriter) add(values *vector.Vector, slots *slotLevels) error {
	if c.coding {
		codes, size, fits := c.dictionary.encode(c.codes, values)
		if fits {
			c.codes, c.plainSize = codes, c.plainSize+size
		} else if err := c.stopCoding(); err != nil {
			return err
		}
	}
	if !c.coding {
		before := len(c.plain)
		c.plain = c.appendPlain(c.plain, values)
		c.plainSize += len(c.plain) - before
	}
	c.addLevels(values.Len(), slots)
	if len(c.plain) >= pageBytes || c.slotCount >= pageSlots {
		return c.endPage()
	}
	return nil
}

// held returns about how many bytes of memory the chunk takes so far.
func (c *chunkWriter) held() int {
	page := len(c.plain) + 2*(len(c.codes)+len(c.slots.definitions)+len(c.slots.repetitions))
	return page + len(c.pages) + len(c.dictionary.page) + c.dictionary.overhead() + 8*len(c.summary.hashes)
}

func (c *chunkWriter) addLevels(values int, slots *slotLevels) {
	n := max(len(slots.definitions), values)
	c.written.slots += int64(n)
	c.written.nulls += int64(n - values)
	if c.most.repetition > 0 {
		c.slots.repetitions = append(c.slots.repetitions, slots.repetitions...)
		c.plainSize += 4 * n
	}
	if n > values {
		c.fillDefinitions()
		c.slots.definitions = append(c.slots.definitions, slots.definitions...)
	}
	c.slotCount += n
}

// fillDefinitions adds those that were left out.
func (c *chunkWriter) fillDefinitions() {
	for len(c.slots.definitions) < c.slotCount {
		c.slots.definitions = append(c.slots.definitions, uint16(c.most.definition))
	}
}

// appendPlain gives a boolean a whole byte, until its page ends.
func (c *chunkWriter) appendPlain(dst []byte, v *vector.Vector) []byte {
	if v.Type.Layout() != types.LayoutBytes {
		return append(dst, v.Raw()...)
	}
	v = v.Flat(&c.encoder.flat)
	views := v.Views()
	for i := range views {
		if c.physical == physicalBytes {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(views[i].Len()))
		}
		dst = views[i].Append(dst, v.Buffers)
	}
	return dst
}

func (c *chunkWriter) stopCoding() error {
	const idleChunks, worthKeeping = 7, 8
	c.coding = false
	if c.plainSize >= worthKeeping*len(c.dictionary.page) || c.written.coded {
		return c.endPage()
	}
	c.idle = idleChunks
	c.decodePage()
	return nil
}

// decodePage makes the page in hand plain.
func (c *chunkWriter) decodePage() {
	c.plain, c.codes = c.dictionary.appendPlain(c.plain, c.codes), c.codes[:0]
}

func (c *chunkWriter) endPage() error {
	if c.slotCount == 0 {
		return nil
	}
	body := c.encoder.body[:0]
	if c.most.repetition > 0 {
		body = appendLevels(body, c.slots.repetitions, c.slotCount, c.most.repetition)
	}
	if len(c.slots.definitions) > 0 {
		c.fillDefinitions()
	}
	if c.most.definition > 0 {
		body = appendLevels(body, c.slots.definitions, c.slotCount, c.most.definition)
	}
	header := pageHeader{kind: dataPageV1, count: int64(c.slotCount), encoding: encodingPlain}
	c.summary.add(c.writtenLeaf, c.plain)
	switch {
	case len(c.codes) > 0:
		width := max(bits.Len(uint(c.dictionary.len()-1)), 1)
		body = encoding.AppendHybrid(append(body, byte(width)), c.codes, width)
		header.encoding, c.written.coded = encodingDictionary, true
	case c.physical == physicalBoolean:
		for _, b := range c.plain {
			c.codes = append(c.codes, uint16(b))
		}
		body = encoding.AppendBits(body, c.codes, 1)
	default:
		body = append(body, c.plain...)
	}
	c.written.hasPlain = c.written.hasPlain || len(c.plain) > 0
	c.slotCount, c.codes, c.plain, c.encoder.body = 0, c.codes[:0], c.plain[:0], body
	c.slots.reset()
	return c.appendPage(&c.pages, header, body)
}

// appendLevels appends n levels after their size. If there are none, all are the greatest.
func appendLevels(dst []byte, levels []uint16, n int, most uint32) []byte {
	start, width := len(dst)+4, bits.Len32(most)
	dst = append(dst, 0, 0, 0, 0)
	if len(levels) == 0 {
		dst = encoding.AppendRun(dst, uint16(most), n, width)
	} else {
		dst = encoding.AppendHybrid(dst, levels, width)
	}
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

// pageEncoder is the memory in which the chunks of a stream make their pages.
type pageEncoder struct {
	codec            codec.Codec
	body, compressed []byte
	flat             vector.Vector
}

func (c *chunkWriter) appendPage(dst *[]byte, header pageHeader, body []byte) (err error) {
	if len(body) > maxPageSize {
		return pgerror.New(pgerror.ProgramLimitExceeded,
			"a value of column \"%s\" is too large for a Parquet page", c.path[0])
	}
	e := c.encoder
	if e.compressed, err = e.codec.Compress(e.compressed, body); err != nil {
		return err
	}
	header.size, header.body.length = int64(len(body)), int64(len(e.compressed))
	out := thrift.Writer{Data: *dst}
	out.Message(func() { header.write(&out) })
	c.written.uncompressed += int64(len(out.Data) - len(*dst) + len(body))
	c.written.countPage(&header)
	out.Data = append(out.Data, e.compressed...)
	*dst = out.Data
	return nil
}

// finish completes written, and the bytes that go with it.
func (c *chunkWriter) finish() error {
	// In a short chunk a dictionary has room for every value, and may have saved nothing.
	const fewEntries = 256
	if entries := c.dictionary.len(); !c.written.coded && entries > fewEntries && entries > len(c.codes)*3/4 {
		c.decodePage()
	}
	if err := c.endPage(); err != nil {
		return err
	}
	if c.written.coded {
		header := pageHeader{kind: dictionaryPage, count: int64(c.dictionary.len()), encoding: encodingPlain}
		if err := c.appendPage(&c.dictionaryPage, header, c.dictionary.page); err != nil {
			return err
		}
		c.summary.add(c.writtenLeaf, c.dictionary.page)
		c.written.entries = header.count
	}
	c.written.valueBounds = c.summary.bounds(c.writtenLeaf)
	if c.sought {
		c.bloom = appendBloom(c.bloom, c.summary.hashes)
	}
	return nil
}
