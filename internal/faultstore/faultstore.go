// Package faultstore is an object store in memory that fails at random, from a
// seed, in the ways that disks and buckets do. It is for tests.
//
// Like a disk, it makes a change visible at once, but durable only when its
// folder is next synced. A put syncs the folder if it succeeds, or finds its
// place taken. [Store.CutPower] undoes the latest of each folder's other changes.
package faultstore

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Fault is a way in which a request goes wrong.
type Fault uint8

// The faults. Those from Full on befall only writes.
const (
	none       Fault = iota
	Refused          // it fails, and does nothing
	Stalled          // it waits for up to Faults.Stall, before or after it takes effect
	Full             // it fails for want of space, as do the next few writes
	Unanswered       // it takes effect, and fails
	Unsynced         // it takes effect without being durable, and fails
	Late             // it fails, and takes effect up to Faults.Stall later
	Torn             // it stores a part of the data, and fails
)

// Faults says what goes wrong. The zero value is nothing.
type Faults struct {
	// Rates has the share of requests that meet each fault.
	Rates map[Fault]float64
	// Every request takes up to Delay.
	Delay, Stall time.Duration
}

// Store implements [objstore.Store].
type Store struct {
	mu      sync.Mutex
	random  *rand.Rand
	faults  Faults
	met     map[Fault]int
	objects map[string]*object
	// unsynced has, by folder, the changes that are not durable, oldest first.
	unsynced map[string][]change
	late     []lateWrite
	fullFor  int
	versions int
}

type object struct {
	objstore.Object
	data []byte
}

// change is what a path held before it changed, or nil.
type change struct {
	path string
	was  *object
}

type lateWrite struct {
	objstore.PutRequest
	due time.Time
}

// New returns an empty store that has no faults yet.
func New(seed uint64) *Store {
	return &Store{random: rand.New(rand.NewPCG(seed, 0)), met: map[Fault]int{}, objects: map[string]*object{}, unsynced: map[string][]change{}}
}

// Inject replaces the faults.
func (s *Store) Inject(faults Faults) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults, s.fullFor = faults, 0
}

// Met returns how often each fault has happened.
func (s *Store) Met() map[Fault]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.met)
}

// CutPower loses the late writes, and some of the changes that are not durable.
func (s *Store) CutPower() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, folder := range slices.Sorted(maps.Keys(s.unsynced)) {
		changes := s.unsynced[folder]
		for _, lost := range slices.Backward(changes[s.random.IntN(len(changes)+1):]) {
			s.set(lost.path, lost.was)
		}
	}
	clear(s.unsynced)
	s.late = nil
}

var errInjected = pgerror.New(pgerror.IOError, "an injected fault")

// request runs do, under the lock, unless a fault prevents it.
func (s *Store) request(writes bool, do func(Fault) error) error {
	s.mu.Lock()
	fault, waits := s.draw(writes)
	s.mu.Unlock()
	time.Sleep(waits[0])
	defer time.Sleep(waits[1])

	s.mu.Lock()
	defer s.mu.Unlock()
	s.late = slices.DeleteFunc(s.late, func(w lateWrite) bool {
		due := time.Now().After(w.due)
		if due {
			_ = s.write(w.PutRequest, none) // nobody waits for the answer
		}
		return due
	})
	if fault == Refused {
		return errInjected
	}
	return do(fault)
}

// draw picks a request's fault, and its waits before and after it takes effect.
func (s *Store) draw(writes bool) (fault Fault, waits [2]time.Duration) {
	chance := s.random.Float64()
	for f := Refused; f <= Torn && (writes || f < Full) && fault == none; f++ {
		if chance -= s.faults.Rates[f]; chance < 0 {
			fault = f
			s.met[f]++
		}
	}
	longest := s.faults.Delay
	if fault == Stalled {
		longest = s.faults.Stall
	}
	waits[s.random.IntN(2)] = s.upTo(longest)
	return fault, waits
}

func (s *Store) upTo(longest time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(longest) + 1))
}

func (s *Store) set(path string, o *object) {
	s.unsynced[folderOf(path)] = append(s.unsynced[folderOf(path)], change{path, s.objects[path]})
	if s.objects[path] = o; o == nil {
		delete(s.objects, path)
	}
}

func folderOf(path string) string { return path[:strings.LastIndexByte(path, '/')+1] }

func (s *Store) write(req objstore.PutRequest, fault Fault) (err error) {
	if fault == Full {
		s.fullFor = 1 + s.random.IntN(5)
	}
	switch {
	case s.fullFor > 0:
		s.fullFor--
		return pgerror.New(pgerror.DiskFull, "could not write \"%s\": the store is full", req.Path)
	case fault == Late:
		s.late = append(s.late, lateWrite{req, time.Now().Add(s.upTo(s.faults.Stall))})
		return errInjected
	case req.IfAbsent && s.objects[req.Path] != nil:
		err = fmt.Errorf("%w: %w", pgerror.New(pgerror.DuplicateFile, "could not write \"%s\"", req.Path), fs.ErrExist)
	default:
		if fault == Torn {
			req.Data = req.Data[:s.random.IntN(max(len(req.Data), 1))]
		}
		s.versions++
		described := objstore.Object{Path: req.Path, Size: int64(len(req.Data)), Version: strconv.Itoa(s.versions), Modified: time.Now()}
		s.set(req.Path, &object{described, req.Data})
	}
	if fault != Unsynced {
		delete(s.unsynced, folderOf(req.Path))
	}
	if fault >= Unanswered {
		return errInjected
	}
	return err
}

// Put implements [objstore.Store].
func (s *Store) Put(_ context.Context, req objstore.PutRequest) error {
	req.Data = bytes.Clone(req.Data)
	return s.request(true, func(fault Fault) error { return s.write(req, fault) })
}

// Delete implements [objstore.Store].
func (s *Store) Delete(_ context.Context, req objstore.DeleteRequest) error {
	return s.request(false, func(Fault) error {
		s.set(req.Path, nil)
		return nil
	})
}

func (s *Store) find(path string) (found *object, err error) {
	err = s.request(false, func(Fault) error {
		if found = s.objects[path]; found == nil {
			return fmt.Errorf("%w: %w", pgerror.New(pgerror.UndefinedFile, "could not open \"%s\"", path), fs.ErrNotExist)
		}
		return nil
	})
	return cmp.Or(found, &object{}), err
}

// Stat implements [objstore.Store], for objects alone.
func (s *Store) Stat(_ context.Context, req objstore.StatRequest) (objstore.Object, error) {
	found, err := s.find(req.Path)
	return found.Object, err
}

// List implements [objstore.Store], for objects alone.
func (s *Store) List(_ context.Context, req objstore.ListRequest) (found []objstore.Object, err error) {
	err = s.request(false, func(Fault) error {
		for path, o := range s.objects {
			if folderOf(path) == objstore.Join(req.Path, "") && path > req.After {
				found = append(found, o.Object)
			}
		}
		return nil
	})
	slices.SortFunc(found, func(a, b objstore.Object) int { return strings.Compare(a.Path, b.Path) })
	return found, err
}

// Open implements [objstore.Store].
func (s *Store) Open(_ context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	found, err := s.find(req.Path)
	if err != nil {
		return nil, err
	}
	return reader{bytes.NewReader(found.data)}, nil
}

type reader struct{ *bytes.Reader }

func (reader) Close() error { return nil }

// Create implements [objstore.Store].
func (s *Store) Create(_ context.Context, req objstore.CreateRequest) (objstore.Writer, error) {
	return &writer{store: s, req: req}, nil
}

type writer struct {
	bytes.Buffer
	store *Store
	req   objstore.CreateRequest
}

func (w *writer) Abort() {}

func (w *writer) Commit() (written objstore.Object, err error) {
	err = w.store.request(true, func(fault Fault) error {
		err := w.store.write(objstore.PutRequest{Path: w.req.Path, Data: w.Bytes(), IfAbsent: w.req.IfAbsent}, fault)
		if err == nil {
			written = w.store.objects[w.req.Path].Object
		}
		return err
	})
	return written, err
}
