package warehouse

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

// LeaseTime is how long a node relies on its lease after renewing it. Other
// nodes honour it for twice as long.
const LeaseTime = time.Minute

// lease is what a node asks the others to leave alone.
type lease struct {
	// Version is the oldest that it may be reading.
	Version uint64 `json:"version"`
	// It may yet commit the files of the pins with these serial numbers, and
	// of those from NextPin on.
	Pins    []uint64 `json:"pins"`
	NextPin uint64   `json:"nextPin"`
	// Seen is the newest version that it had when it wrote this.
	Seen uint64 `json:"seen"`
	// Retention is how much history it wants kept.
	Retention time.Duration `json:"retention"`

	// age is the time since it was renewed, as a reader has found it.
	age time.Duration
}

func (l lease) covers(serial uint64) bool {
	return serial >= l.NextPin || slices.Contains(l.Pins, serial)
}

// leaseholder is a node's own side of its lease. A lease that has lapsed is
// never revived: the node takes another, under a new name.
type leaseholder struct {
	now      func() time.Time
	renewing sync.Mutex

	mu      sync.Mutex
	name    string
	renewed time.Time
	pins    map[*Pin]bool
	serial  uint64 // of the next pin
}

// current returns the name of the lease, or "" if it has lapsed.
func (h *leaseholder) current() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.currentLocked()
}

func (h *leaseholder) currentLocked() string {
	// The monotonic clock stops while a machine sleeps, and the other can be set back.
	if now := h.now(); max(now.Sub(h.renewed), now.Round(0).Sub(h.renewed)) > LeaseTime {
		h.name = ""
	}
	return h.name
}

// holds reports whether a lease has lasted until now.
func (h *leaseholder) holds(name string) bool { return name != "" && h.current() == name }

// needs returns what the lease must say, for a node that has seen a version.
func (h *leaseholder) needs(version uint64) lease {
	h.mu.Lock()
	defer h.mu.Unlock()
	needs := lease{Version: version, Seen: version, NextPin: h.serial}
	for p := range h.pins {
		needs.Version, needs.Pins = min(needs.Version, p.version), append(needs.Pins, p.serial)
	}
	return needs
}

// Renew extends this node's lease. Call it several times in each [LeaseTime].
func (l *Log[S]) Renew(ctx context.Context) error {
	h := &l.lease
	h.renewing.Lock()
	defer h.renewing.Unlock()
	began, name := h.now(), h.current()
	fresh := name == ""
	if fresh {
		name = rand.Text()[:16]
	}
	needs := h.needs(l.head.Load().Number)
	needs.Retention = l.retention
	payload, err := json.Marshal(needs)
	if err != nil {
		return err
	}
	if err := l.writeVital(ctx, leaseFolder+"/"+name, payload); err != nil {
		return err
	}
	if fresh {
		// Collect writes the floor and then reads the leases, so of the two of
		// us at least one sees the other.
		floor, err := l.last(ctx, floorFolder)
		if err != nil {
			return err
		}
		if err := l.restoreTo(ctx, floor); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if fresh || h.currentLocked() == name {
		h.name, h.renewed = name, began
	}
	return nil
}

// Close gives up the lease. No commit may be under way.
func (l *Log[S]) Close(ctx context.Context) error {
	h := &l.lease
	h.mu.Lock()
	name := h.name
	h.name = ""
	h.mu.Unlock()
	if name == "" {
		return nil
	}
	return l.remove(ctx, leaseFolder+"/"+name)
}

// Pin keeps the versions read after it was taken from being cleaned up, along
// with the data files that it names. It lasts as long as the node's lease does.
type Pin struct {
	holder  *leaseholder
	lease   string
	serial  uint64
	version uint64
	failure error // why there was no lease to be had
}

// Pin returns a pin, which the caller releases. If the lease cannot be renewed
// the pin has expired from the start, so that a node can still read.
func (l *Log[S]) Pin(ctx context.Context) *Pin {
	h := &l.lease
	p := &Pin{holder: h}
	if h.current() == "" {
		p.failure = l.Renew(ctx)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	p.lease, p.serial, p.version = h.name, h.serial, l.head.Load().Number
	h.pins[p] = true
	h.serial++
	return p
}

// Err says why the pin no longer protects anything, if it does not.
func (p *Pin) Err() error {
	switch {
	case p == nil || p.holder.holds(p.lease):
		return nil
	case p.failure != nil:
		return p.failure
	}
	return pgerror.New(pgerror.SerializationFailure, "the transaction outlived its node's lease on the warehouse").
		WithDetail("The node was paused, or could not reach the warehouse, for more than %v.", LeaseTime)
}

// Keep makes the pin protect an earlier version too, once the lease has been renewed.
func (p *Pin) Keep(version uint64) {
	p.holder.mu.Lock()
	defer p.holder.mu.Unlock()
	p.version = min(p.version, version)
}

// ReleaseVersion leaves the pin protecting its files alone.
func (p *Pin) ReleaseVersion() {
	p.holder.mu.Lock()
	defer p.holder.mu.Unlock()
	p.version = math.MaxUint64
}

// Release ends the pin.
func (p *Pin) Release() {
	p.holder.mu.Lock()
	defer p.holder.mu.Unlock()
	delete(p.holder.pins, p)
}

// FilePrefix returns what the names of the data files written under the pin
// must start with. The label, which has no hyphen, is for people.
func (p *Pin) FilePrefix(label string) string {
	return fmt.Sprintf("%s-%s-%d-", label, p.lease, p.serial)
}

// writerOf undoes FilePrefix. It reports false for a file that no pin named.
func writerOf(file string) (lease string, serial uint64, ok bool) {
	parts := strings.Split(file, "-")
	if len(parts) != 4 {
		return "", 0, false
	}
	serial, err := strconv.ParseUint(parts[2], 10, 64)
	return parts[1], serial, err == nil
}

// pinned reports whether a file's pin is still held here, whatever became of its lease.
func (h *leaseholder) pinned(lease string, serial uint64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for p := range h.pins {
		if p.lease == lease && p.serial == serial {
			return true
		}
	}
	return false
}
