package diskcache

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/host"
)

// A segment's file starts with an index, which has the offset and the checksum of
// each page, or zeros. The pages follow in the order in which they were fetched.
const (
	pageSize     = 16 << 10
	segmentPages = 256
	segmentSize  = segmentPages * pageSize
	entrySize    = 16
	indexSize    = segmentPages * entrySize
)

// touchInterval is how exactly a file's time says when it was last read.
const touchInterval = time.Minute

var (
	errDamaged = errors.New("the segment is damaged, or of another version")
	errForeign = errors.New("it is not this user's own")
)

// openSegments counts the process's open files that are segments.
var openSegments atomic.Int64

// seal makes the checksums of one version of an object.
type seal uint64

func sealOf(name digest, version string) seal {
	sum := digestOf("%x %q", name, version)
	return seal(binary.LittleEndian.Uint64(sum[:]))
}

func (s seal) checksum(page int64, data []byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return xxh3.Hash(data) ^ (uint64(s) + uint64(page)*odd)
}

// segment is a file, and its index as it was when the file was opened. Pages are
// numbered from the start of their object.
type segment struct {
	file  *os.File // nil once it is closed
	size  int64
	index [indexSize]byte
}

func openSegment(path string, flags int) (*segment, error) {
	file, info, err := openOwn(path, flags)
	if err != nil {
		return nil, err
	}
	s := &segment{file: file, size: info.Size()}
	openSegments.Add(1)
	_, _ = file.ReadAt(s.index[:], 0) // an index that is cut short has fewer pages
	if now := time.Now(); now.Sub(info.ModTime()) > touchInterval {
		_ = os.Chtimes(path, now, now) // it would only be evicted sooner
	}
	return s, nil
}

// openOwn opens a regular file that belongs to this user.
func openOwn(path string, flags int) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, flags|host.PlainFile, 0o600)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || !host.IsOwn(info)) {
		err = &fs.PathError{Op: "open", Path: path, Err: errForeign}
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// close keeps the index.
func (s *segment) close() {
	if s.file != nil {
		s.file.Close()
		s.file = nil
		openSegments.Add(-1)
	}
}

func (s *segment) entry(page int64) []byte { return s.index[page%segmentPages*entrySize:][:entrySize] }

func (s *segment) offset(page int64) int64    { return int64(binary.LittleEndian.Uint64(s.entry(page))) }
func (s *segment) checksum(page int64) uint64 { return binary.LittleEndian.Uint64(s.entry(page)[8:]) }
func (s *segment) has(page int64) bool        { return s.offset(page) != 0 }

// read fills the start of p, which has room for whole pages, from a page that the
// segment has. It stops where the file's next bytes are not the next page.
func (s *segment) read(p []byte, first int64, seal seal) (int, error) {
	start, n := s.offset(first), pageSize
	for n < len(p) && s.offset(first+int64(n/pageSize)) == start+int64(n) {
		n += pageSize
	}
	p = p[:min(n, len(p))]
	if _, err := s.file.ReadAt(p, start); err != nil {
		return 0, errDamaged
	}
	for at := 0; at < len(p); at += pageSize {
		page := first + int64(at/pageSize)
		if seal.checksum(page, p[at:min(at+pageSize, len(p))]) != s.checksum(page) {
			return 0, errDamaged
		}
	}
	return len(p), nil
}

// write appends those of some whole pages that the segment lacks.
func (s *segment) write(p []byte, first int64, seal seal) error {
	s.size = max(s.size, indexSize)
	for len(p) > 0 {
		n := 0 // the bytes of the pages that are missing in a row
		for ; n < len(p) && !s.has(first); first++ {
			data := p[n:min(n+pageSize, len(p))]
			binary.LittleEndian.PutUint64(s.entry(first), uint64(s.size)+uint64(n))
			binary.LittleEndian.PutUint64(s.entry(first)[8:], seal.checksum(first, data))
			n += len(data)
		}
		if n == 0 {
			n = min(pageSize, len(p))
			if s.checksum(first) != seal.checksum(first, p[:n]) {
				return errDamaged
			}
			p, first = p[n:], first+1
			continue
		}
		if _, err := s.file.WriteAt(p[:n], s.size); err != nil {
			return err
		}
		p, s.size = p[n:], s.size+int64(n)
	}
	_, err := s.file.WriteAt(s.index[:], 0)
	return err
}
