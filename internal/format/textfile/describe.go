package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// partSize is about how much text a part has.
	partSize  = 1 << 20
	maxRecord = 64 << 20
)

var errNotUTF8 = errors.New("the text is not UTF-8")

// place is the layout of a part.
type place struct {
	Packing            packing
	Dialect            Dialect
	Offset, Size, Line int64
}

// Describe implements [format.Format]. It reads the whole file.
func (f *Format) Describe(file objstore.Reader, path string) (*format.File, error) {
	p, err := detectPacking(file, f.Options.charset)
	s := &survey{Format: f, window: window{path: path, line: 1}, packing: p}
	if err == nil {
		err = s.read(file)
	}
	if errors.Is(err, errNotUTF8) {
		p.Charset = windows1252
		s = &survey{Format: f, window: window{path: path, line: 1}, packing: p}
		err = s.read(file)
	}
	if err != nil {
		return nil, s.locate(err)
	}
	return &s.file, nil
}

// survey is one pass over a file.
type survey struct {
	*Format
	window
	packing packing
	stream  stream
	final   bool // the window reaches the end of the file
	// hasUTF8 says that the text so far has a character that takes several bytes.
	hasUTF8 bool

	shape   Shape
	run     Run
	guesses []Guess
	rows    int64
	file    format.File
}

func (s *survey) read(file objstore.Reader) (err error) {
	defer s.stream.close()
	if err := s.stream.seek(file, s.packing, 0); err != nil {
		return err
	}
	size := int64(partSize)
	if s.packing.plain() {
		size = min(size, file.Size()+1)
	}
	s.text = make([]byte, 0, size)
	if err := s.advance(0); err != nil {
		return err
	}
	if bytes.HasPrefix(s.text, []byte(byteOrderMark)) {
		if err := s.advance(len(byteOrderMark)); err != nil {
			return err
		}
	}
	if s.shape, err = s.Grammar.Detect(s.text, s.final); err != nil {
		return err
	}
	for range s.shape.Splitter.Names() {
		s.run.Columns = append(s.run.Columns, new(Cells))
	}
	for start := s.shape.Start; ; start = 0 {
		end, err := s.addPart(start)
		if err != nil {
			return err
		}
		if s.final {
			return s.describeColumns()
		}
		if err := s.advance(end); err != nil {
			return err
		}
	}
}

// advance drops the first n bytes of the window, and reads as many more as fit.
func (s *survey) advance(n int) error {
	s.line += lineBreaks(s.text[:n])
	kept := copy(s.text, s.text[n:])
	if s.text = s.text[:kept]; kept == cap(s.text) {
		if kept >= maxRecord {
			return &Fault{0, pgerror.New(pgerror.ProgramLimitExceeded, "a row is longer than %d MB, or a quote is never closed", maxRecord>>20)}
		}
		s.text = append(make([]byte, 0, 2*kept), s.text...)
	}
	more, err := s.stream.read(s.text[kept:cap(s.text)])
	if err != nil {
		return err
	}
	s.text = s.text[:kept+more]
	s.final = len(s.text) < cap(s.text)
	return s.checkText()
}

// checkText makes sure that the window holds only what SQL's text can.
func (s *survey) checkText() error {
	text := s.text
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return &Fault{at, pgerror.New(pgerror.CharacterNotInRepertoire, "there is a zero byte; if this is a text file, set the option \"encoding\"")}
	}
	// The window may end within a character.
	for cut := 1; !s.final && cut < utf8.UTFMax && !utf8.RuneStart(text[len(text)-1]); cut++ {
		text = text[:len(text)-1]
	}
	if !s.final {
		text = text[:len(text)-1]
	}
	if utf8.Valid(text) {
		s.hasUTF8 = s.hasUTF8 || utf8.RuneCount(text) < len(text)
		return nil
	}
	at := 0
	for {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size <= 1 {
			break
		}
		at, s.hasUTF8 = at+size, s.hasUTF8 || size > 1
	}
	if s.packing.Charset == unknownCharset && !s.hasUTF8 {
		return errNotUTF8
	}
	return &Fault{at, pgerror.New(pgerror.CharacterNotInRepertoire, "byte 0x%02x is not valid UTF-8; set the option \"encoding\"", text[at])}
}

// addPart makes a part of the window's whole records, and returns where they end.
func (s *survey) addPart(start int) (end int, err error) {
	part := format.Part{First: s.rows}
	for end, s.run.Rows = start, vector.BatchSize; s.run.Rows == vector.BatchSize; {
		s.run.Rows = 0
		if end, err = s.shape.Splitter.Split(s.text, end, s.final, &s.run, vector.BatchSize); err != nil {
			return 0, err
		}
		s.guessRun()
		part.Rows += int64(s.run.Rows)
	}
	if part.Rows > 0 {
		part.Layout, err = binary.Append(nil, binary.LittleEndian, place{
			Packing: s.packing, Dialect: s.shape.Dialect, Line: s.line + lineBreaks(s.text[:start]),
			Offset: s.stream.offset - int64(len(s.text)-start), Size: int64(end - start),
		})
		s.file.Parts, s.rows = append(s.file.Parts, part), s.rows+part.Rows
	}
	return end, err
}

func (s *survey) guessRun() {
	s.guesses = append(s.guesses, make([]Guess, len(s.run.Columns)-len(s.guesses))...)
	for i, cells := range s.run.Columns {
		g := &s.guesses[i]
		for _, c := range cells[:s.run.Rows] {
			if g.kinds |= 1 << c.Kind; c.Kind != Absent {
				g.Add(s.text[c.Start:c.End], &s.Options)
			}
		}
	}
}

func (s *survey) describeColumns() error {
	mark, unused := fileMark(s.guesses), maps.Clone(s.Options.types)
	for i, name := range s.shape.Splitter.Names() {
		g := &s.guesses[i]
		spelled := g.spelling(s.Options.spelling, mark)
		t := g.result(spelled)
		if s.Grammar.Typed() {
			spelled.mark = '.'
			t = g.typedResult(spelled)
		}
		if given, ok := s.Options.types[strings.ToLower(name)]; ok {
			t = given
			delete(unused, strings.ToLower(name))
		} else if s.Options.allText {
			t = types.Text
		}
		// The name is kept here too, since the caller may change the column's.
		layout := append([]byte{spelled.mark, byte(spelled.order)}, name...)
		s.file.Columns = append(s.file.Columns, format.Column{Name: name, Type: t, Guessed: true, Layout: layout})
	}
	if len(unused) > 0 && s.rows > 0 {
		return pgerror.New(pgerror.UndefinedColumn, "there is no column \"%s\", which the option \"types\" names", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	chunks := make([]format.Chunk, len(s.file.Columns))
	for i := range s.file.Parts {
		s.file.Parts[i].Chunks = chunks
	}
	s.file.Unnamed = s.shape.Unnamed
	return nil
}
