package remote

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

type status int

func (s status) Error() string { return http.StatusText(int(s)) }

// scripted is a service with one object. Each write meets the next of its fates.
type scripted struct {
	Service
	fates   []string
	mark    string
	markErr error
	size    int64
}

func (*scripted) Locate(path string) Location { return Locate(path) }
func (*scripted) Identity(Location) string    { return "It was a test." }

func (*scripted) Refusal(err error) Refusal {
	answer, _ := errors.AsType[status](err)
	return Refusal{Status: int(answer), Exists: answer == http.StatusPreconditionFailed}
}

func (s *scripted) Put(_ context.Context, w Write, _ []byte) (string, error) {
	var fate string
	if len(s.fates) > 0 {
		fate, s.fates = s.fates[0], s.fates[1:]
	}
	switch {
	case fate == "denied":
		return "", status(http.StatusForbidden)
	case fate == "busy":
		return "", status(http.StatusTooManyRequests)
	case fate == "overtaken":
		s.mark = "a rival's"
		return "", io.ErrUnexpectedEOF
	case s.mark != "":
		return "", status(http.StatusPreconditionFailed)
	}
	if s.mark = w.Mark; fate == "unanswered" {
		return "", io.ErrUnexpectedEOF
	}
	return "1", nil
}

// Upload repeats its last request once, as an SDK would.
func (s *scripted) Upload(ctx context.Context, w Write, body io.Reader) (version string, err error) {
	if s.size, err = io.Copy(io.Discard, body); err != nil {
		return "", err
	}
	if version, err = s.Put(ctx, w, nil); err != nil {
		return s.Put(ctx, w, nil)
	}
	return version, nil
}

func (s *scripted) Mark(context.Context, Location) (mark, version string, err error) {
	return s.mark, "1", s.markErr
}

func create(t *testing.T, s *scripted, size int) objstore.Writer {
	w, err := NewStore(s).Create(t.Context(), objstore.CreateRequest{Path: "x://b/k", IfAbsent: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range []int{size / 2, size - size/2} {
		if _, err := w.Write(make([]byte, n)); err != nil {
			t.Fatal(err)
		}
	}
	return w
}

func TestAWriteKnowsWhetherItWon(t *testing.T) {
	for _, c := range []struct {
		fates   string
		markErr error
		size    int
		want    pgerror.Code
	}{
		{fates: "busy"},
		{fates: "unanswered"},
		{fates: "unanswered", size: PartSize + 1},
		{fates: "denied", want: pgerror.InsufficientPrivilege},
		{fates: "overtaken", want: pgerror.DuplicateFile},
		{fates: "overtaken", size: PartSize + 1, want: pgerror.DuplicateFile},
		// None of these may pass for a refusal, since the object was written.
		{fates: "unanswered denied", want: pgerror.IOError},
		{fates: "unanswered", markErr: status(http.StatusForbidden), want: pgerror.IOError},
		{fates: "unanswered", markErr: status(http.StatusForbidden), size: PartSize + 1, want: pgerror.IOError},
	} {
		s := &scripted{fates: strings.Fields(c.fates), markErr: c.markErr}
		object, err := create(t, s, c.size).Commit()
		switch {
		case c.want == "" && (err != nil || object.Version != "1" || s.size != int64(c.size)):
			t.Errorf("%+v: got %+v, %v", c, object, err)
		case c.want != "" && (err == nil || pgerror.CodeOf(err) != c.want):
			t.Errorf("%+v: got %v", c, err)
		case errors.Is(err, fs.ErrExist) != (c.want == pgerror.DuplicateFile):
			t.Errorf("%+v: %v is wrong about the object being there", c, err)
		}
	}
}

func TestAnAbortedUploadWritesNothing(t *testing.T) {
	s := &scripted{}
	if create(t, s, PartSize+1).Abort(); s.mark != "" {
		t.Error("the object was written")
	}
}
