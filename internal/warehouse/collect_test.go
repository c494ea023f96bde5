package warehouse

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

// sleep makes the node and its lease older than any lease lasts.
func (n *node) sleep() {
	then := time.Now().Add(-3 * LeaseTime)
	must(n.t, os.Chtimes(n.locate(leaseFolder+"/"+n.lease.current()), then, then))
	n.slept.Add(int64(3 * LeaseTime))
}

// checkpoint makes one due, without changing the state, and saves it.
func (n *node) checkpoint() {
	must(n.t, errors.Join(n.add(nil, "-"+strings.Repeat("x", checkpointBytes)), n.Checkpoint(n.t.Context())))
}

// collect cleans up as far as the other nodes' leases allow.
func (n *node) collect() {
	for range 2 {
		must(n.t, errors.Join(n.Renew(n.t.Context()), n.Collect(n.t.Context())))
	}
}

func (n *node) expectRecords(want ...uint64) {
	n.t.Helper()
	if got, err := n.numbers(n.t.Context(), logFolder); err != nil || !slices.Equal(got, want) {
		n.t.Errorf("the log holds %v (%v), want %v", got, err, want)
	}
}

func (n *node) writeFile(pin *Pin) string {
	name := pin.FilePrefix("t") + "x.parquet"
	must(n.t, errors.Join(os.MkdirAll(n.DataFolder(), 0o700), os.WriteFile(filepath.Join(n.DataFolder(), name), nil, 0o600)))
	return name
}

func (n *node) expectFile(name string, want bool, when string) {
	n.t.Helper()
	if _, err := os.Stat(filepath.Join(n.DataFolder(), name)); (err == nil) != want {
		n.t.Errorf("%s: the file exists: %v, want %v", when, err == nil, want)
	}
}

func TestRecordsGoOnceNoLeaseNeedsThem(t *testing.T) {
	root := t.TempDir()
	n, laggard := open(t, root), open(t, root)
	must(t, n.add(nil, "a"))
	n.checkpoint()
	must(t, n.add(nil, "b"))
	n.collect()
	n.expectRecords(1, 2, 3)

	laggard.expect("a b")
	must(t, laggard.Renew(t.Context()))
	n.collect()
	n.expectRecords(3)
	open(t, root).expect("a b")
}

func TestSleeperDoesNotTakeAGapForTheHead(t *testing.T) {
	root := t.TempDir()
	n, sleeper := open(t, root), open(t, root)
	sleeper.sleep()
	must(t, n.add(nil, "a"))
	n.checkpoint()
	n.collect()
	n.expectRecords(3) // which ended the lease
	sleeper.expect("a")

	pin := sleeper.Pin(t.Context())
	must(t, sleeper.add(pin, "b"))
	n.expect("a b")
}

func TestPutInADeletedSlotIsNotAcknowledgedOrBelieved(t *testing.T) {
	root := t.TempDir()
	n, writer, reader := open(t, root), open(t, root), open(t, root)
	writer.interfere = func(put func() error) error {
		writer.sleep()
		reader.sleep()
		must(t, n.add(nil, "a"))
		n.checkpoint()
		n.collect()
		return put()
	}
	if err := writer.add(nil, "lost"); pgerror.CodeOf(err) != pgerror.StatementCompletionUnknown {
		t.Errorf("got %v, want an unknown outcome", err)
	}
	for _, n := range []*node{n, writer, reader, open(t, root)} {
		n.expect("a")
	}
}

func TestFilesGoOnceNobodyCanUseThem(t *testing.T) {
	root := t.TempDir()
	n, other := open(t, root), open(t, root)
	settle := func() {
		for range 2 {
			_, err := other.Head(t.Context())
			must(t, errors.Join(err, other.Renew(t.Context())))
			n.collect()
		}
	}
	writing, abandoning := other.Pin(t.Context()), other.Pin(t.Context())
	file, abandoned := other.writeFile(writing), other.writeFile(abandoning)
	abandoning.Release()
	settle()
	n.expectFile(file, true, "before its commit")
	n.expectFile(abandoned, false, "once abandoned")

	must(t, other.add(writing, file))
	writing.Release()
	settle()
	n.expectFile(file, true, "once committed")

	reading := other.Pin(t.Context())
	must(t, n.add(nil, "-"+file))
	settle()
	n.expectFile(file, true, "while an old version is read")
	reading.Release()
	settle()
	n.expectFile(file, false, "at last")
}

func TestSleeperCannotCommitDeletedFiles(t *testing.T) {
	root := t.TempDir()
	n, sleeper := open(t, root), open(t, root)
	pin := sleeper.Pin(t.Context())
	file := sleeper.writeFile(pin)
	sleeper.interfere = func(put func() error) error {
		sleeper.sleep()
		n.collect()
		n.expectFile(file, false, "after the lease")
		return put()
	}
	if err := sleeper.add(pin, file); pgerror.CodeOf(err) != pgerror.SerializationFailure {
		t.Errorf("got %v, want 40001", err)
	}
	n.expect("")
}
