package warehouse

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"path"
	"strconv"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// formatVersion rises whenever an older release could misread what this one writes.
// Records of every earlier version are read too, and one log may hold several.
const formatVersion = 2

// What a warehouse holds.
const (
	identityFile     = "warehouse"
	logFolder        = "log"
	checkpointFolder = "checkpoints"
	floorFolder      = "floor"
	leaseFolder      = "leases"
	dataFolder       = "data"
	historyFolder    = "history"
	reserveFolder    = "reserve"
)

// seal returns a payload as a record called name. A record is text:
//
//	dfd VERSION CHECKSUM
//	NAME NONCE
//	PAYLOAD
//
// The name keeps a misplaced record from being believed, and the nonce lets a
// writer tell its own record from an equal one.
func seal(name string, payload []byte) []byte {
	body := append(fmt.Appendf(nil, "%s %s\n", name, rand.Text()), payload...)
	return append(heading(formatVersion, body), body...)
}

func heading(version int, body []byte) []byte {
	return fmt.Appendf(nil, "dfd %d %08x\n", version, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

// unseal returns the payload of the record called name, which was found at location.
func unseal(location, name string, record []byte) ([]byte, error) {
	first, body, _ := bytes.Cut(record, []byte("\n"))
	version := versionOf(first)
	if version > formatVersion {
		return nil, pgerror.New(pgerror.FeatureNotSupported,
			"warehouse record \"%s\" has format version %d, but this release reads up to version %d",
			location, version, formatVersion).WithHint("Upgrade dfd on this node.")
	}
	if version < 1 || !bytes.HasPrefix(record, heading(version, body)) {
		return nil, damaged(location, "its checksum does not match")
	}
	label, payload, _ := bytes.Cut(body, []byte("\n"))
	if !bytes.HasPrefix(label, []byte(name+" ")) {
		return nil, damaged(location, "it was written under another name")
	}
	return payload, nil
}

// versionOf returns the format version that a record's first line gives, or 0.
func versionOf(line []byte) int {
	words := bytes.Fields(line)
	if len(words) < 2 || string(words[0]) != "dfd" {
		return 0
	}
	version, err := strconv.Atoi(string(words[1]))
	if err != nil {
		return 0
	}
	return version
}

func damaged(location, cause string) error {
	return pgerror.New(pgerror.DataCorrupted, "warehouse record \"%s\" is damaged: %s", location, cause).WithHint("Restore it from a backup.")
}

// records reads and writes the records under one root, by their relative names.
type records struct {
	store objstore.Store
	root  string
}

// numbered returns a name that sorts as its number does.
func numbered(folder string, number uint64) string { return fmt.Sprintf("%s/%020d", folder, number) }

func (r records) locate(name string) string { return objstore.Join(r.root, name) }

func (r records) read(ctx context.Context, name string) ([]byte, error) {
	record, err := objstore.Get(ctx, r.store, r.locate(name))
	if err != nil {
		return nil, err
	}
	return unseal(r.locate(name), name, record)
}

// probe fails with fs.ErrNotExist if there is no such record. Stat would take
// a second request to learn that it is no folder either.
func (r records) probe(ctx context.Context, name string) error {
	record, err := r.store.Open(ctx, objstore.OpenRequest{Path: r.locate(name)})
	if err == nil {
		record.Close()
	}
	return err
}

func (r records) write(ctx context.Context, name string, payload []byte, ifAbsent bool) error {
	return r.store.Put(ctx, objstore.PutRequest{
		Path: r.locate(name), Data: seal(name, payload), IfAbsent: ifAbsent, Private: true,
	})
}

func (r records) remove(ctx context.Context, name string) error {
	return r.store.Delete(ctx, objstore.DeleteRequest{Path: r.locate(name)})
}

func (r records) list(ctx context.Context, folder string) ([]objstore.Object, error) {
	return r.store.List(ctx, objstore.ListRequest{Path: r.locate(folder)})
}

// numbers returns the numbers of a folder's records, in ascending order.
func (r records) numbers(ctx context.Context, folder string) (numbers []uint64, err error) {
	objects, err := r.list(ctx, folder)
	for _, o := range objects {
		if n, err := strconv.ParseUint(path.Base(o.Path), 10, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// last returns the greatest number in a folder, or 0.
func (r records) last(ctx context.Context, folder string) (uint64, error) {
	numbers, err := r.numbers(ctx, folder)
	if len(numbers) == 0 {
		return 0, err
	}
	return numbers[len(numbers)-1], err
}
