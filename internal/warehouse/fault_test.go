package warehouse

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dfd-sql/dfd/internal/faultstore"
	"github.com/dfd-sql/dfd/internal/torture"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// history is a machine that keeps every commit. A commit is the name of the one
// data file that the state then needs.
type history struct{ words }

func (history) Files(state string) map[string]bool { return map[string]bool{lastWord(state): true} }

func lastWord(state string) string { return state[strings.LastIndexByte(state, ' ')+1:] }

// simulation is nodes on a faulty store, and what their clients were told.
type simulation struct {
	t     *testing.T
	store *faultstore.Store

	mu                    sync.Mutex
	acknowledged, refused []string
	unknown               int
}

func (s *simulation) open() (*Log[string], error) {
	l, err := Open[string](s.t.Context(), Config{Store: s.store, Root: "/w"}, history{})
	if err == nil {
		l.checkpointEvery = 5
	}
	return l, err
}

// expectAllowed fails on any error that a client should not be given for these faults.
func (s *simulation) expectAllowed(err error) {
	allowed := []pgerror.Code{"", pgerror.IOError, pgerror.DiskFull, pgerror.SerializationFailure, pgerror.StatementCompletionUnknown}
	if !slices.Contains(allowed, pgerror.CodeOf(err)) {
		s.t.Error(err)
	}
}

// live is one node's life. It ends as by a crash, with nothing closed.
func (s *simulation) live(random *rand.Rand, steps int) {
	ctx := s.t.Context()
	l, err := s.open()
	for ; steps > 0 && err != nil; steps-- {
		s.expectAllowed(err)
		l, err = s.open()
	}
	for range steps {
		switch random.IntN(8) {
		case 0, 1:
			s.expectAllowed(s.commit(l, random))
		case 2:
			s.expectAllowed(s.read(l))
		case 3:
			s.expectAllowed(l.Checkpoint(ctx))
		case 4:
			time.Sleep(time.Duration(random.Int64N(int64(LeaseTime / 3))))
		default:
			s.expectAllowed(l.Renew(ctx))
			s.expectAllowed(l.Collect(ctx))
		}
	}
}

func (s *simulation) commit(l *Log[string], random *rand.Rand) error {
	ctx := s.t.Context()
	pin := l.Pin(ctx)
	defer pin.Release()
	file := pin.FilePrefix("t") + fmt.Sprint(random.Uint64())
	if err := s.store.Put(ctx, objstore.PutRequest{Path: objstore.Join(l.DataFolder(), file)}); err != nil {
		return err
	}
	err := l.Commit(ctx, pin, func(string) ([]byte, error) { return []byte(file), nil })
	s.mu.Lock()
	defer s.mu.Unlock()
	switch pgerror.CodeOf(err) {
	case "":
		s.acknowledged = append(s.acknowledged, file)
	case pgerror.StatementCompletionUnknown:
		s.unknown++
	default:
		s.refused = append(s.refused, file)
	}
	return err
}

// read checks the newest state against all that clients were told before it was asked for.
func (s *simulation) read(l *Log[string]) error {
	ctx := s.t.Context()
	s.mu.Lock()
	acknowledged, refused := s.acknowledged, s.refused
	s.mu.Unlock()
	pin := l.Pin(ctx)
	defer pin.Release()
	head, err := l.Head(ctx)
	if err != nil {
		return err
	}
	counts := map[string]int{}
	for word := range strings.FieldsSeq(head.State) {
		if counts[word]++; counts[word] > 1 {
			s.t.Errorf("%s was committed twice", word)
		}
	}
	if i := slices.IndexFunc(acknowledged, func(file string) bool { return counts[file] == 0 }); i >= 0 {
		s.t.Errorf("%s was acknowledged, and is lost", acknowledged[i])
	}
	if i := slices.IndexFunc(refused, func(file string) bool { return counts[file] > 0 }); i >= 0 {
		s.t.Errorf("%s was refused, and is committed", refused[i])
	}
	if head.State == "" {
		return nil
	}
	_, err = s.store.Stat(ctx, objstore.StatRequest{Path: objstore.Join(l.DataFolder(), lastWord(head.State))})
	if pin.Err() != nil {
		return nil // nothing protected the file
	}
	return err
}

// The clock is simulated, so nodes stall for longer than their leases at no cost.
func TestTortureLogOnAFaultyStore(t *testing.T) {
	random, met := rand.New(rand.NewPCG(torture.Seed(t), 0)), map[faultstore.Fault]int{}
	acknowledged, unknown := 0, 0
	for range torture.Size(25, 2000) {
		seed := random.Uint64()
		synctest.Test(t, func(t *testing.T) {
			s := &simulation{t: t, store: faultstore.New(seed)}
			s.run(rand.New(rand.NewPCG(seed, 1)))
			acknowledged, unknown = acknowledged+len(s.acknowledged), unknown+s.unknown
			for fault, count := range s.store.Met() {
				met[fault] += count
			}
			if t.Failed() {
				t.Logf("in the simulation of seed %d", seed)
			}
		})
	}
	if t.Logf("%d commits acknowledged, %d unknown; faults: %v", acknowledged, unknown, met); len(met) < 6 || unknown == 0 {
		t.Error("some faults never happened")
	}
}

func (s *simulation) run(random *rand.Rand) {
	// Each simulation has troubles of its own, so that rare sequences of one kind do occur.
	rate := func(most float64) float64 { return most * float64(random.IntN(3)) / 2 }
	faults := faultstore.Faults{Delay: 50 * time.Millisecond, Stall: 4 * LeaseTime, Rates: map[faultstore.Fault]float64{
		faultstore.Refused: rate(0.04), faultstore.Stalled: rate(0.02), faultstore.Full: rate(0.02),
		faultstore.Unanswered: rate(0.1), faultstore.Unsynced: rate(0.3), faultstore.Late: rate(0.5),
	}}
	for range 8 {
		s.store.Inject(faults)
		var nodes sync.WaitGroup
		for range 1 + random.IntN(3) {
			own := rand.New(rand.NewPCG(random.Uint64(), 0))
			nodes.Go(func() { s.live(own, own.IntN(80)) })
		}
		nodes.Wait()
		if s.store.Inject(faultstore.Faults{}); random.IntN(2) == 0 {
			s.store.CutPower()
		}
		l, err := s.open()
		if err == nil {
			err = s.read(l)
		}
		if err != nil || l.Close(s.t.Context()) != nil {
			s.t.Fatal(err)
		}
	}
}

// No store should tear a record. One that does stops the log there.
func TestATornRecordIsNamedAndNeverSkipped(t *testing.T) {
	s := &simulation{t: t, store: faultstore.New(1)}
	add := func(l *Log[string]) error {
		return l.Commit(t.Context(), nil, func(string) ([]byte, error) { return []byte("a"), nil })
	}
	writer, err := s.open()
	must(t, err)
	other, err := s.open()
	must(t, err)
	must(t, add(writer))
	s.store.Inject(faultstore.Faults{Rates: map[faultstore.Fault]float64{faultstore.Torn: 1}})
	torn := add(writer)
	s.store.Inject(faultstore.Faults{})
	_, reading := other.Head(t.Context())
	_, starting := s.open()
	for _, err := range []error{torn, reading, add(other), add(writer), starting} {
		if pgerror.CodeOf(err) != pgerror.DataCorrupted || !strings.Contains(err.Error(), "/w/"+numbered(logFolder, 2)) {
			t.Errorf("got %v", err)
		}
	}
}
