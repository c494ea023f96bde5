package web

import (
	"bytes"
	"io"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	copiesSize  = 64 << 20
	copiesCount = 64
)

// copies keeps files that came from servers that send no ranges, which would
// otherwise send all of a file for each read.
type copies struct {
	byAddress *cache.Cache[string, *wholeFile]
}

func newCopies() *copies {
	weigh := func(f *wholeFile) int { return max(len(f.data), copiesSize/copiesCount) }
	return &copies{byAddress: cache.New[string](copiesSize, weigh)}
}

type wholeFile struct {
	objstore.Object
	data []byte
}

func (f *wholeFile) from(offset int64) remote.Response {
	return remote.Response{Object: f.Object, Offset: offset, Body: io.NopCloser(bytes.NewReader(f.data[min(offset, f.Size):]))}
}

func (c *copies) find(address, version string) *wholeFile {
	if f, ok := c.byAddress.Lookup(address); ok && f.Version == version {
		return f
	}
	return nil
}

// download reads and keeps a whole file. Its length is negative if the server did not say.
func (c *copies) download(address string, got remote.Response, length int64) (_ *wholeFile, err error) {
	defer got.Body.Close()
	f := &wholeFile{Object: got.Object}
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
	c.byAddress.Put(address, f)
	return f, nil
}
