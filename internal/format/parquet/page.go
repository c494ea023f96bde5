package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/codec"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
)

// Headers are fetched with a little to spare, and small pages several at once.
const (
	headerFetch = 1 << 10
	smallFetch  = 64 << 10
)

// pager walks the pages of a chunk.
type pager struct {
	*source
	codec     codec.Codec
	next, end int64 // offsets of the next header and of the chunk's end

	window       buffer // the file's bytes from windowOffset on
	windowOffset int64
}

func (p *pager) open(m *chunkMeta) {
	p.codec, p.next, p.end = m.codec, m.pages.offset, m.pages.offset+m.pages.length
	p.window, p.windowOffset = p.window[:0], 0
}

// buffered returns what the window holds from offset on.
func (p *pager) buffered(offset int64) []byte {
	if at := offset - p.windowOffset; at >= 0 && at < int64(len(p.window)) {
		return p.window[at:]
	}
	return nil
}

func (p *pager) fillWindow(offset, length int64) error {
	p.windowOffset = offset
	return p.fetch(&p.window, extent{offset, min(length, p.file.Size()-offset)})
}

// nextHeader reads a header, and steps over its page. Some writers understate
// the size of a chunk, so only the end of the file stops it.
func (p *pager) nextHeader() (pageHeader, error) {
	for {
		data := p.buffered(p.next)
		r := thrift.NewReader(data)
		h := readPageHeader(&r)
		if r.Err() == nil {
			h.body.offset = p.next + int64(r.Offset())
			p.next = h.body.offset + h.body.length
			return h, p.check(&h)
		}
		if !errors.Is(r.Err(), io.ErrUnexpectedEOF) || p.next+int64(len(data)) >= p.file.Size() {
			return h, fmt.Errorf("a page's header cannot be read: %w", r.Err())
		}
		length := max(headerFetch, 4*int64(len(data)))
		if p.next+int64(len(data)) < p.end {
			length = min(length, p.end-p.next) // a remote file has fetched no further
		}
		if err := p.fillWindow(p.next, length); err != nil {
			return h, err
		}
	}
}

func (p *pager) check(h *pageHeader) error {
	stored := h.body.length
	if min(stored, h.size, h.count, h.definitionSize, h.repetitionSize) < 0 || max(h.count, h.definitionSize, h.repetitionSize) > maxPageSize ||
		stored > p.file.Size()-h.body.offset || h.size > min(p.codec.MaxExpansion(stored), maxPageSize) ||
		h.definitionSize+h.repetitionSize > min(stored, h.size) {
		return errors.New("a page's header claims impossible sizes")
	}
	return nil
}

func (h *pageHeader) verify(body []byte) error {
	if h.hasChecksum && crc32.ChecksumIEEE(body) != h.checksum {
		return fmt.Errorf("the page at byte %d does not match its checksum", h.body.offset)
	}
	return nil
}

// load reads the page that h describes into dst, decompressed.
func (p *pager) load(h *pageHeader, dst *buffer) error {
	verbatim := p.codec == codec.None || h.uncompressed
	body := p.buffered(h.body.offset)
	if int64(len(body)) < h.body.length {
		var err error
		switch {
		case h.body.length <= smallFetch/4 && h.kind != dictionaryPage: // which is read out of turn
			err = p.fillWindow(h.body.offset, max(h.body.length, min(smallFetch, p.end-h.body.offset)))
			body = p.window
		case verbatim:
			if err := p.fetch(dst, h.body); err != nil {
				return err
			}
			return h.verify(*dst)
		default:
			err = p.fetch(&p.scratch, h.body)
			body = p.scratch
		}
		if err != nil {
			return err
		}
	}
	body = body[:h.body.length]
	if err := h.verify(body); err != nil {
		return err
	}
	size, plain := int(h.size), int(h.definitionSize+h.repetitionSize) // version 2 compresses no levels
	if verbatim {
		size, plain = len(body), len(body)
	}
	if err := dst.resize(p.account, size); err != nil {
		return err
	}
	copy(*dst, body[:plain])
	return p.codec.Decompress((*dst)[plain:], body[plain:])
}
