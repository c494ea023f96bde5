package textfile

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/objstore"
)

// evidence implements [format.Evidence]. It is all that the verdict on a table
// needs to know of one file.
type evidence struct {
	path    string
	shape   Shape
	names   []string
	guesses []Guess
}

func (e *evidence) Weight() int { return 512 + len(e.guesses)*(64+int(unsafe.Sizeof(Guess{}))) }

// Describe implements [format.Format]. It reads the whole file. The columns have no
// types until [Format.Settle] has weighed the evidence of all the table's files.
func (f *Format) Describe(file objstore.Reader, path string) (*format.File, error) {
	s, err := f.surveyRows(file, path)
	if err != nil {
		return nil, err
	}
	return s.describe(), nil
}

// surveyRows surveys a file without its footer.
func (f *Format) surveyRows(file objstore.Reader, path string) (s *survey, err error) {
	s = &survey{counter: counter{Format: f}, file: file, path: path, limit: math.MaxInt64}
	s.packing, err = detectPacking(file, &f.Options)
	if err == nil && f.Options.footer > 0 {
		s.limit, err = s.footerStart()
	}
	if err != nil {
		return nil, s.window(nil, 0).locate(err)
	}
	if err := s.run(); err != nil || f.Options.hasFooter || f.Grammar.Typed() || s.unfinished {
		return s, err
	}
	return s.withoutTotal()
}

func (s *survey) describe() *format.File {
	if len(s.names) == 0 && s.rows == 0 {
		s.note(fmt.Errorf("file \"%s\" is empty", s.path))
	}
	// A delimiter at the end of each line makes no column.
	n := len(s.names)
	for n > 1 && !s.Grammar.Typed() && s.names[n-1] == "" && s.guesses[n-1].Empty() && !s.guesses[n-1].has(hasMissing) {
		n--
	}
	e := &evidence{path: s.path, shape: s.shape, names: s.names[:n], guesses: s.guesses}
	file := &format.File{
		Parts: s.parts, Unnamed: s.shape.Unnamed, Sequential: !s.packing.plain(), Remarks: s.remarks,
		Evidence: e, Provisional: s.unfinished,
	}
	if s.Options.skipBadRows {
		file.Skipped = new(s.skipped)
	}
	for i, name := range e.names {
		e.guesses[i].culprit.path = s.path
		if s.shape.BetweenCommas && s.Options.spelling.Mark == 0 {
			e.guesses[i].weighCommas()
		}
		file.Columns = append(file.Columns, format.Column{Name: name, Guessed: true})
	}
	chunks := make([]format.Chunk, len(file.Columns))
	for i := range file.Parts {
		file.Parts[i].Chunks = chunks
	}
	return file
}
