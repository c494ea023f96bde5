package textfile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Describe implements [format.Format]. It reads the whole file.
func (f *Format) Describe(file objstore.Reader, path string) (*format.File, error) {
	p, err := detectPacking(file, &f.Options)
	if err != nil {
		return nil, fmt.Errorf("file \"%s\": %w", path, err)
	}
	s, err := f.surveyRows(file, path, p)
	if errors.Is(err, errWindows1252) {
		p.Charset = windows1252
		s, err = f.surveyRows(file, path, p)
	}
	if err != nil {
		return nil, err
	}
	return s.describe()
}

// surveyRows surveys a file without its footer.
func (f *Format) surveyRows(file objstore.Reader, path string, p packing) (*survey, error) {
	s := &survey{counter: counter{Format: f}, file: file, path: path, packing: p, limit: math.MaxInt64}
	if f.Options.footer > 0 {
		var err error
		if s.limit, err = s.footerStart(); err != nil {
			return nil, s.window(nil, 0).locate(err)
		}
	}
	if err := s.run(); err != nil || f.Options.hasFooter || f.Grammar.Typed() {
		return s, err
	}
	return s.withoutTotal()
}

func (s *survey) describe() (*format.File, error) {
	file := &format.File{Parts: s.parts, Unnamed: s.shape.Unnamed, Sequential: !s.packing.seekable(), Remarks: s.remarks}
	if s.Options.skipBadRows {
		file.Skipped = new(s.skipped)
	}
	spellings, unused := s.spellings(), maps.Clone(s.Options.types)
	for i, name := range s.names[:s.width()] {
		g, spelled := &s.guesses[i], spellings[i]
		t := g.result(spelled)
		if s.Grammar.Typed() {
			t = g.typedResult(spelled)
		}
		if given, ok := s.Options.types[strings.ToLower(name)]; ok {
			t = given
			delete(unused, strings.ToLower(name))
		} else if s.Options.allText {
			t = types.Text
		} else if remark, ok := g.remark(s.path, name, t); ok {
			remark.Column = i
			file.Remarks = append(file.Remarks, remark)
		}
		// The name is kept here too, since the caller may change the column's.
		layout := append([]byte{spelled.mark, byte(spelled.order)}, name...)
		file.Columns = append(file.Columns, format.Column{Name: name, Type: t, Guessed: true, Layout: layout})
	}
	if len(file.Columns) == 0 && s.rows == 0 {
		file.Remarks = append(file.Remarks, format.Remark{Column: format.WholeFile, Text: fmt.Sprintf("file \"%s\" is empty", s.path)})
	}
	if len(unused) > 0 && s.rows > 0 {
		return nil, pgerror.New(pgerror.UndefinedColumn, "file \"%s\" has no column \"%s\", which the option \"types\" names",
			s.path, slices.Min(slices.Collect(maps.Keys(unused))))
	}
	chunks := make([]format.Chunk, len(file.Columns))
	for i := range file.Parts {
		file.Parts[i].Chunks = chunks
	}
	return file, nil
}

// width counts the columns, less those that are only a delimiter at the end of each line.
func (s *survey) width() int {
	n := len(s.names)
	for n > 1 && !s.Grammar.Typed() && s.names[n-1] == "" && s.guesses[n-1].blank() {
		n--
	}
	return n
}

// spellings returns, for each column, what the options say, or else what its
// values prove, or else what the other columns do.
func (s *survey) spellings() []spelling {
	given := s.Options.spelling
	if s.Grammar.Typed() {
		given.mark = '.'
	}
	spellings := make([]spelling, len(s.guesses))
	for i := range s.guesses {
		spellings[i] = s.guesses[i].proven()
	}
	shared := spelling{
		mark:  consensus(spellings, func(s spelling) byte { return s.mark }),
		order: consensus(spellings, func(s spelling) dateOrder { return s.order }),
	}
	for i := range spellings {
		spellings[i] = given.or(spellings[i]).or(shared)
		if spellings[i].mark == 0 && !s.guesses[i].point.grouped {
			spellings[i].mark = s.shape.Mark
		}
	}
	return spellings
}

// consensus returns what some columns prove and none denies, or zero.
func consensus[T comparable](columns []spelling, proof func(spelling) T) (agreed T) {
	var none T
	for _, c := range columns {
		if proven := proof(c); agreed == none {
			agreed = proven
		} else if proven != none && proven != agreed {
			return none
		}
	}
	return agreed
}
