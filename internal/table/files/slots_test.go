package files

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dfd-sql/dfd/internal/table"
)

// slots has one slot, or refuses every caller.
type slots struct {
	held    chan struct{}
	taken   atomic.Int64
	refusal error
}

func (s *slots) Acquire(context.Context) error {
	if s.refusal == nil {
		s.held <- struct{}{}
		s.taken.Add(1)
	}
	return s.refusal
}

func (s *slots) Release() { <-s.held }

func TestSurveysTakeThreadSlots(t *testing.T) {
	f := newFolder(t)
	text := "a,b\n" + strings.Repeat("1,some text\n", 300_000) + "x,y\n"
	f.put("plain.csv", []byte(text))
	f.put("packed.csv.gz", []byte(gzipped(text)))
	spec := table.Spec{Location: f.root, Options: options{"on_error": "skip", "types": "a integer"}}

	one := &slots{held: make(chan struct{}, 1)}
	_, err := NewFormat(table.NewCache(one)).Open(t.Context(), spec)
	if err != nil || one.taken.Load() < 8 || len(one.held) > 0 {
		t.Errorf("the slot was taken %d times and is held %d times: %v", one.taken.Load(), len(one.held), err)
	}
	none := &slots{refusal: errors.New("no slot")}
	if _, err := NewFormat(table.NewCache(none)).Open(t.Context(), spec); err == nil {
		t.Error("the files were surveyed without a slot")
	}
}
