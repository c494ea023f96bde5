package textfile

import (
	"bytes"
	"errors"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// headSize is how much text a grammar detects its dialect from.
	headSize = 1 << 20
	// tailSize is how much of the end is searched for a footer.
	tailSize  = 16 << 10
	maxRecord = 64 << 20
)

// survey is one pass over a file.
//
// Blocks are tallied at once, each from where a record is likely to start. The
// survey takes them in order, and splits the seam between what it has taken and
// that start. If a record ends there, the tally is right. If not, the start lay
// within quotes, and the survey tallies the block itself.
type survey struct {
	counter
	file objstore.Reader
	path string
	// limit is the offset in the text past which nothing is read.
	limit int64

	// carry is the text that follows all that has been taken. It starts on this
	// line, and at this offset of the stream. Splitting it is futile until it is
	// retryAt long.
	carry        []byte
	line, offset int64
	retryAt      int
	// tail is the end of the text, and size the length of all of it.
	tail []byte
	size int64

	names     []string
	positions map[string]int
	guesses   []Guess
	rows      int64
	parts     []format.Part
	// part is where the rows that are in no part yet lie.
	part    place
	skipped format.Skipped
	remarks []format.Remark
	// unfinished says that the end of the file was still being written.
	unfinished bool
}

func (s *survey) run() error {
	source := stream{options: &s.Options}
	defer source.close()
	head, err := s.readHead(&source)
	if err != nil {
		return err
	}
	rest := blocks{counter: &s.counter, file: s.file, stream: &source, unread: head, offset: s.size, end: s.limit}
	if s.packing.plain() {
		rest.stream, rest.end = nil, min(rest.end, s.file.Size())
	}
	rest.remote = objstore.Scheme(s.path) != ""
	defer rest.close()
	for {
		b, err := rest.next()
		if err != nil {
			return s.window(nil, 0).locate(err)
		}
		if b == nil {
			return s.finish()
		}
		if err := compute(s.file, func() error { return s.addBlock(b) }); err != nil {
			return err
		}
	}
}

func (s *survey) window(text []byte, start int) *window { return &window{s.path, text, start, s.line} }

// note adds a remark on the whole file.
func (s *survey) note(remark error) {
	s.remarks = append(s.remarks, format.Remark{Column: format.WholeFile, Text: remark.Error()})
}

// readHead detects the shape, and returns what it has read past the header.
func (s *survey) readHead(source *stream) ([]byte, error) {
	size := min(headSize, s.limit)
	if s.packing.Compression == uncompressed {
		size = min(size, 3*s.file.Size()+1) // no byte decodes to more than three
	}
	head := make([]byte, size)
	s.line, s.positions = 1, map[string]int{}
	n, err := 0, source.seek(s.file, s.packing, 0)
	if err == nil {
		n, err = source.read(head)
	}
	if err != nil {
		return nil, s.window(nil, 0).locate(err)
	}
	final := n < len(head) || int64(n) == s.limit
	if final {
		s.limit = int64(n)
	}
	head = head[:n]
	text := bytes.TrimPrefix(head, []byte(byteOrderMark))
	s.shape, err = s.Grammar.Detect(text, final)
	if final && err == nil && s.shape.Start == len(text) && lineBreaks(text[max(0, len(text)-1):]) == 0 {
		if err := s.leaveUnfinishedHeader(); err != nil || s.unfinished {
			return nil, err
		}
	}
	if err != nil {
		return nil, s.refuse(text, err)
	}
	if bad := s.checkText(text, 0, s.shape.Start); bad != nil {
		return nil, s.refuse(text, bad)
	}
	if s.shape.Doubt != nil {
		s.shape.Doubt = s.window(text, 0).locate(s.shape.Doubt)
	}
	if s.shape.Note != nil {
		s.note(s.window(text, 0).locate(s.shape.Note))
	}
	s.names = slices.Clone(s.shape.Names)
	s.guesses = make([]Guess, len(s.names))
	above := head[:len(head)-len(text)+s.shape.Start]
	s.line, s.offset, s.size = 1+lineBreaks(above), int64(len(above)), int64(len(above))
	return head[len(above):], nil
}

// refuse returns the error to report for a fault in text. A wrong
// encoding explains any fault on its line or below.
func (s *survey) refuse(text []byte, err error) error {
	fault, ok := errors.AsType[*Fault](err)
	if !ok {
		return s.window(text, 0).locate(err)
	}
	end := len(text)
	if i := bytes.IndexAny(text[fault.At:], "\r\n"); i >= 0 {
		end = fault.At + i
	}
	if bad := s.checkText(text, 0, end); bad != nil && (bad.At <= fault.At || end < len(text)) {
		fault = bad
	}
	return s.window(text, 0).locate(fault)
}

func (s *survey) addBlock(b *block) error {
	s.size += int64(len(b.text))
	s.tail = append(s.tail, b.text[max(0, len(b.text)-tailSize):]...)
	s.tail = s.tail[:copy(s.tail, s.tail[max(0, len(s.tail)-tailSize):])]
	if t, carried := b.tally, len(s.carry); t != nil && carried+len(b.text) >= s.retryAt {
		// One more byte shows that a CR before it ends a line by itself.
		s.carry = append(s.carry, b.text[:t.start+1]...)
		if seam, err := s.count(s.carry, 0, false, false); err == nil && seam.end == len(s.carry)-1 {
			s.take(s.carry, &seam)
			s.take(b.text, t)
			s.carry, s.retryAt = append(s.carry[:0], b.text[t.end:]...), 0
			return s.endPart(blockSize / 2)
		}
		s.carry = s.carry[:carried]
	}
	if s.carry = append(s.carry, b.text...); len(s.carry) < s.retryAt {
		return nil
	}
	if err := s.takeCarry(false); err != nil {
		return err
	}
	if len(s.carry) >= maxRecord {
		return onLine(s.path, s.line, pgerror.New(pgerror.ProgramLimitExceeded, "a row is longer than %d MB, or a quote is never closed", maxRecord>>20))
	}
	s.retryAt = min(2*len(s.carry), maxRecord)
	return s.endPart(blockSize / 2)
}

// takeCarry takes the whole records of the carry.
func (s *survey) takeCarry(final bool) error {
	t, err := s.count(s.carry, 0, final, false)
	if err != nil {
		if !s.Options.skipBadRows {
			return orSkip(s.refuse(s.carry, err))
		}
		if t, err = s.count(s.carry, 0, final, true); err != nil {
			return s.refuse(s.carry, err)
		}
	}
	s.take(s.carry, &t)
	s.carry = s.carry[:copy(s.carry, s.carry[t.end:])]
	return nil
}

// take adds a tally of the records that come next.
func (s *survey) take(text []byte, t *tally) {
	w := s.window(text, t.start)
	for i := range t.guesses {
		s.guesses[s.position(i, t.names[i])].merge(&t.guesses[i], w)
	}
	if s.part.Size == 0 {
		s.part.location = location{Packing: s.packing, Dialect: s.shape.Dialect, Offset: s.offset, Line: s.line}
	}
	for _, g := range t.gaps {
		shift := int32(s.part.Size) - int32(t.start)
		s.part.gaps = append(s.part.gaps, gap{g.Start + shift, g.End + shift})
	}
	if s.skipped.Rows += int64(len(t.gaps)); t.firstBad != nil && s.skipped.Example == "" {
		s.skipped.Example = w.locate(t.firstBad).Error()
	}
	size := int64(t.end - t.start)
	if size > 0 {
		s.part.Seal = sealOf(text[t.start:t.end])
	}
	s.part.Size, s.part.rows = s.part.Size+size, s.part.rows+t.rows
	s.line, s.offset = s.line+t.lines, s.offset+size
}

// position returns which of the file's columns is a tally's i'th, adding it if it is new.
func (s *survey) position(i int, name string) int {
	if i < len(s.shape.Names) {
		return i
	}
	position, ok := s.positions[name]
	if !ok {
		position = len(s.names)
		s.positions[name], s.names, s.guesses = position, append(s.names, name), append(s.guesses, Guess{})
	}
	return position
}

// endPart makes a part of the rows that are in none, if they have enough text.
func (s *survey) endPart(least int) error {
	if len(s.names) > MaxColumns {
		return s.window(nil, 0).locate(pgerror.New(pgerror.ProgramLimitExceeded, "there are more than %d columns", MaxColumns))
	}
	if s.part.Size < int64(least) {
		return nil
	}
	if s.part.rows > 0 {
		s.parts = append(s.parts, format.Part{First: s.rows, Rows: s.part.rows, Layout: s.part.encode()})
	}
	s.rows, s.part = s.rows+s.part.rows, place{}
	return nil
}

func (s *survey) finish() error {
	if live, ok := s.file.(format.LiveFile); ok && s.packing.Compression == uncompressed {
		if err := s.leaveUnfinished(live); err != nil {
			return err
		}
	}
	if err := s.takeCarry(true); err != nil {
		return err
	}
	if s.unclosed() && !s.unfinished && !s.Options.skipBadRows {
		const cause = "the array is never closed, so the file may be cut short; on_error 'skip' reads what there is"
		return onLine(s.path, s.line, Malformed(0, cause).Err)
	}
	return s.endPart(0)
}

// leaveUnfinishedHeader takes the file for empty if its writer is in the middle of the header.
func (s *survey) leaveUnfinishedHeader() (err error) {
	if live, ok := s.file.(format.LiveFile); ok {
		s.unfinished, err = live.Grows()
	}
	if s.unfinished {
		s.shape, s.limit = Shape{}, 0
	}
	return err
}

func (s *survey) unclosed() bool {
	return s.shape.Closer != 0 && !bytes.HasSuffix(bytes.TrimSpace(s.tail), []byte{s.shape.Closer})
}

// leaveUnfinished drops the last record if its writer has not finished it. Part
// of a line that is no record is taken for that at once. Anything else could be
// the end of a file that was just saved, so only the file's growth can tell.
func (s *survey) leaveUnfinished(file format.LiveFile) (err error) {
	if err := s.takeCarry(false); err != nil {
		return err
	}
	_, fault := s.count(s.carry, 0, true, false)
	whole := len(bytes.TrimSpace(s.carry)) == 0 || fault == nil && bytes.HasSuffix(s.carry, []byte("\r"))
	switch {
	case whole && !s.unclosed():
		return nil
	case fault != nil && lineBreaks(s.carry) == 0 && !s.unclosed():
		s.unfinished = true
	default:
		s.unfinished, err = file.Grows()
	}
	if s.unfinished {
		s.note(onLine(s.path, s.line, errors.New("the last row is still being written, and is left out")))
		s.carry = nil
	}
	return err
}
