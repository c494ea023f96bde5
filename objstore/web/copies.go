package web

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	copiesSize  = 64 << 20
	copiesCount = 64
)

// copies keeps the last files that came from servers that send no ranges,
// which would otherwise send all of a file for each read.
type copies struct {
	mu    sync.Mutex
	files []*wholeFile // the newest last
}

type wholeFile struct {
	objstore.Object
	address string
	data    []byte
}

func (f *wholeFile) from(offset int64) remote.Response {
	return remote.Response{Object: f.Object, Offset: offset, Body: io.NopCloser(bytes.NewReader(f.data[min(offset, f.Size):]))}
}

func (c *copies) find(address, version string) *wholeFile {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.files, func(f *wholeFile) bool { return f.address == address && f.Version == version }); i >= 0 {
		return c.files[i]
	}
	return nil
}

// download reads and keeps a whole file. Its length is negative if the server did not say.
func (c *copies) download(address string, got remote.Response, length int64) (_ *wholeFile, err error) {
	defer got.Body.Close()
	f := &wholeFile{Object: got.Object, address: address}
	if length <= copiesSize {
		if f.data, err = io.ReadAll(io.LimitReader(got.Body, copiesSize+1)); err != nil {
			return nil, remote.Transient(remote.Failed("read", f.Path, err))
		}
	}
	if f.Size = int64(len(f.data)); max(length, f.Size) > copiesSize {
		return nil, pgerror.New(pgerror.FeatureNotSupported, "could not read \"%s\": it is over %d MB, and its server does not send ranges", f.Path, copiesSize>>20).
			WithHint("Download the file, or put it in a bucket.")
	}
	// A server may send all of a small file for one range, and a part for another.
	if f.Version == "" {
		f.Version = strconv.FormatUint(xxh3.Hash(f.data), 36)
	}
	c.keep(f)
	return f, nil
}

func (c *copies) keep(f *wholeFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files = append(slices.DeleteFunc(c.files, func(old *wholeFile) bool { return old.address == f.address }), f)
	size := int64(0)
	for i, kept := range slices.Backward(c.files) {
		if size += kept.Size; size > copiesSize || len(c.files)-i > copiesCount {
			c.files = slices.Delete(c.files, 0, i+1)
			return
		}
	}
}
