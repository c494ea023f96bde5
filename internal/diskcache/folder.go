package diskcache

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dfd-sql/dfd/internal/host"
)

const (
	segmentSuffix = ".pages"
	// ledgerName is the file that writers lock, and in which they count the bytes
	// that they add. The count may be too high, and is renewed by each eviction.
	ledgerName = "ledger"
	// fileCharge is what a file counts for beyond its size. It bounds their number.
	fileCharge = 32 << 10
	// patience is how long a read waits for its turn to write, so that a slow disk
	// or a stopped process does not hold up queries.
	patience = 200 * time.Millisecond
	// The cache leaves a tenth of its disk free, up to so many bytes, for spills and the warehouse.
	mostReserve     = 4 << 30
	warningInterval = 10 * time.Minute
)

// errNoRoom says that a write is skipped, and that nothing is wrong.
var errNoRoom = errors.New("the cache is busy or too small")

// folder holds the segments, within a limit that it keeps together with other processes.
type folder struct {
	path  string
	limit int64
	// spare returns the bytes that the disk can spare, which are negative if it is too full.
	spare func(path string) int64

	turn     chan struct{} // has a value while a goroutine writes
	warnedAt time.Time     // guarded by turn
}

func openFolder(parent string, limit int64) (*folder, error) {
	parent, err := filepath.Abs(parent)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(parent, fmt.Sprint("dfd-cache-", os.Geteuid()))
	f := &folder{path: path, limit: limit, spare: spareBytes, turn: make(chan struct{}, 1)}
	// This also shrinks what was cached under a higher limit.
	err = f.withRoom(0, func() error { return nil })
	if errors.Is(err, errNoRoom) || errors.Is(err, syscall.ENOSPC) || host.IsDiskFull(err) {
		return f, nil
	}
	return f, err
}

func spareBytes(path string) int64 {
	disk, err := host.DiskOf(path)
	if err != nil || disk.Size == 0 {
		return mostReserve // a write will tell
	}
	return disk.Free - min(disk.Size/10, mostReserve)
}

func (f *folder) pathOf(name digest, page int64) string {
	return fmt.Sprintf("%s/%x-%d%s", f.path, name[:20], page/segmentPages, segmentSuffix)
}

// store writes whole pages of an object, as far as it can.
func (f *folder) store(ctx context.Context, name digest, seal seal, parts [][]byte, offset int64) {
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-time.After(patience):
		return
	case <-ctx.Done():
		return
	}
	var length int64
	for _, part := range parts {
		length += int64(len(part))
	}
	need := length
	for at := offset / segmentSize * segmentSize; at < offset+length; at += segmentSize {
		if _, err := os.Lstat(f.pathOf(name, at/pageSize)); err != nil {
			need += indexSize + fileCharge
		}
	}
	err := f.withRoom(need, func() error { return f.writeParts(name, seal, parts, offset) })
	if err != nil && !errors.Is(err, errNoRoom) && time.Since(f.warnedAt) > warningInterval {
		f.warnedAt = time.Now()
		slog.Warn("remote files are not being cached", "cause", err)
	}
}

func (f *folder) writeParts(name digest, seal seal, parts [][]byte, offset int64) error {
	for _, part := range parts {
		for len(part) > 0 {
			n, page := min(int64(len(part)), segmentSize-offset%segmentSize), offset/pageSize
			path := f.pathOf(name, page)
			err := writePages(path, part[:n], page, seal)
			if err != nil && os.Remove(path) == nil {
				err = writePages(path, part[:n], page, seal)
			}
			if err != nil {
				os.Remove(path)
				return err
			}
			part, offset = part[n:], offset+n
		}
	}
	return nil
}

func writePages(path string, p []byte, first int64, seal seal) error {
	s, err := openSegment(path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer s.close()
	return s.write(p, first, seal)
}

// withRoom calls write, which adds up to so many bytes, while it holds the ledger's lock.
func (f *folder) withRoom(need int64, write func() error) error {
	if need > f.limit {
		return errNoRoom
	}
	ledger, err := f.lockLedger()
	if err != nil {
		return err
	}
	defer ledger.Close()
	used, known := readLedger(ledger)
	spare := f.spare(f.path)
	if !known || used+need > f.limit || need > spare {
		if used, err = f.evict(need, spare); err != nil {
			return errors.Join(err, writeLedger(ledger, used))
		}
	}
	// Counting first keeps the count high enough if the process dies.
	if err := writeLedger(ledger, used+need); err != nil {
		return err
	}
	return write()
}

// lockLedger first makes the folder, which anybody may have removed.
func (f *folder) lockLedger() (*os.File, error) {
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return nil, err
	}
	info, err := os.Lstat(f.path)
	switch {
	case err != nil:
	case !info.IsDir() || !host.IsOwn(info):
		err = &fs.PathError{Op: "open", Path: f.path, Err: errForeign}
	case info.Mode().Perm() != 0o700:
		err = os.Chmod(f.path, 0o700)
	}
	if err != nil {
		return nil, err
	}
	ledger, _, err := openOwn(filepath.Join(f.path, ledgerName), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	for began := time.Now(); time.Since(began) < patience; time.Sleep(time.Millisecond) {
		if host.TryLock(ledger) {
			return ledger, nil
		}
	}
	ledger.Close()
	return nil, errNoRoom
}

// readLedger returns the count, which is followed by its complement unless it is damaged.
func readLedger(ledger *os.File) (used int64, known bool) {
	var record [16]byte
	_, err := ledger.ReadAt(record[:], 0)
	count := binary.LittleEndian.Uint64(record[:])
	return int64(count), err == nil && int64(count) >= 0 && count == ^binary.LittleEndian.Uint64(record[8:])
}

func writeLedger(ledger *os.File, used int64) error {
	record := binary.LittleEndian.AppendUint64(nil, uint64(used))
	_, err := ledger.WriteAt(binary.LittleEndian.AppendUint64(record, ^uint64(used)), 0)
	return err
}

// evict removes the segments that were read least recently, and returns the bytes
// of the rest. It frees a tenth more than is needed, since listing the folder takes time.
func (f *folder) evict(need, spare int64) (used int64, err error) {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return f.limit, err
	}
	var segments []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), segmentSuffix) {
			segments = append(segments, info)
			used += info.Size() + fileCharge
		}
	}
	slices.SortFunc(segments, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	room := min(f.limit, used+spare)
	for _, info := range segments {
		if used+need <= room-room/10 {
			break
		}
		if err := os.Remove(filepath.Join(f.path, info.Name())); err == nil || errors.Is(err, fs.ErrNotExist) {
			used -= info.Size() + fileCharge
		}
	}
	if used+need > room {
		return used, fmt.Errorf("%s: %w", f.path, syscall.ENOSPC)
	}
	return used, nil
}
