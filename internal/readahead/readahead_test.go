package readahead

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/objstore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var contents = func() []byte {
	data := make([]byte, 5*blockSize+123)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

// store has one object, and counts its requests.
type store struct {
	objstore.Store
	requests atomic.Int32
	// before, if set, may hold up or fail a request.
	before func(ctx context.Context) error
}

type object struct {
	*store
	ctx context.Context
}

func (s *store) Open(ctx context.Context, _ objstore.OpenRequest) (objstore.Reader, error) {
	return object{s, ctx}, nil
}

func (object) Close() error { return nil }
func (object) Size() int64  { return int64(len(contents)) }

func (o object) ReadAt(p []byte, offset int64) (int, error) {
	if o.requests.Add(1); o.before != nil {
		if err := o.before(o.ctx); err != nil {
			return 0, err
		}
	}
	return bytes.NewReader(contents).ReadAt(p, offset)
}

func (s *store) open(pool *memory.Pool) (*Batch, *File) {
	b := NewBatch(context.Background(), pool.Open())
	return b, b.Open(s, objstore.OpenRequest{Path: "f", Size: int64(len(contents))})
}

func check(t rapid.TB, f *File, r Range) {
	p := make([]byte, r.Length)
	want := contents[min(r.Offset, f.size):min(r.end(), f.size)]
	if n, err := f.ReadAt(p, r.Offset); !bytes.Equal(p[:n], want) || (err == nil) != (n == len(p)) {
		t.Fatalf("reading %v gave %d bytes, %v", r, n, err)
	}
}

func TestReadsAreRightWhateverWasExpected(t *testing.T) {
	const unit = blockSize / 8
	ranges := rapid.Custom(func(t *rapid.T) Range {
		return Range{
			max(0, rapid.Int64Range(0, 41).Draw(t, "offset")*unit+rapid.Int64Range(-2, 2).Draw(t, "shift")),
			rapid.SampledFrom([]int64{1, 4, unit, unit, 9 * unit}).Draw(t, "length"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		pool := memory.NewPool(rapid.SampledFrom([]int64{1, 60 << 20, 1 << 30}).Draw(t, "memory"))
		b, f := new(store).open(pool)
		for range 3 {
			expected := rapid.SliceOfN(ranges, 0, 3).Draw(t, "expected")
			for i := range expected {
				expected[i].Length *= 3
			}
			f.Expect(expected)
			r := ranges.Draw(t, "read")
			for range rapid.IntRange(1, 4).Draw(t, "repeats") {
				check(t, f, r)
				r.Offset += r.Length
			}
		}
		if b.Close(); pool.Used() != 0 {
			t.Fatalf("%d bytes are still held", pool.Used())
		}
	})
}

func TestNeighboursShareARequestAndOthersRunBeside(t *testing.T) {
	arrived, proceed := make(chan bool), make(chan bool)
	s := &store{before: func(context.Context) error {
		arrived <- true
		<-proceed
		return nil
	}}
	b, f := s.open(memory.NewPool(1 << 30))
	defer b.Close()
	expected := []Range{{1000, 500}, {0, 900}, {blockSize, 10}}
	f.Expect(expected)
	<-arrived
	<-arrived
	// The requests end only once the reader has given up its thread.
	b.Wait = func(wait func() error) error {
		b.Wait = nil
		close(proceed)
		return wait()
	}
	for _, r := range expected {
		check(t, f, r)
	}
	if s.requests.Load() != 2 {
		t.Errorf("%d requests", s.requests.Load())
	}
}

func TestSmallReadsInSequenceBecomeLargeRequests(t *testing.T) {
	s := new(store)
	b, f := s.open(memory.NewPool(1 << 30))
	defer b.Close()
	for r := (Range{0, 50_000}); r.Offset < f.size; r.Offset += r.Length {
		check(t, f, r)
	}
	if s.requests.Load() > 10 || b.Held() > 2*blockSize {
		t.Errorf("%d requests, and %d bytes held at the end", s.requests.Load(), b.Held())
	}
}

func TestAFailureReachesItsReaderAndCloseEndsRequests(t *testing.T) {
	failure := errors.New("refused")
	b, f := (&store{before: func(context.Context) error { return failure }}).open(memory.NewPool(1 << 30))
	f.Expect([]Range{{0, 10}})
	if _, err := f.ReadAt(make([]byte, 5), 0); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	b.Close()

	pool := memory.NewPool(1 << 30)
	b, f = (&store{before: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}).open(pool)
	if f.Expect([]Range{{0, 10}}); pool.Used() == 0 {
		t.Error("the request's buffer is not accounted")
	}
	if b.Close(); pool.Used() != 0 {
		t.Error("the request's buffer is not freed")
	}
}
