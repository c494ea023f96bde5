package parse

import (
	"errors"
	"sort"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/dfd-sql/dfd/pgerror"
)

// tokenEdit is text to put before a token and after it. If it is dropped, the token itself goes.
type tokenEdit struct {
	before, after string
	dropped       bool
}

// edits has what is to become of tokens, by their positions.
type edits map[int]tokenEdit

func (e edits) prepend(i int, text string) {
	edit := e[i]
	edit.before += text
	e[i] = edit
}

func (e edits) append(i int, text string) {
	edit := e[i]
	edit.after += text
	e[i] = edit
}

// replace puts text in the place of the tokens from i up to j.
func (e edits) replace(i, j int, text string) {
	e.prepend(i, text)
	for ; i < j; i++ {
		edit := e[i]
		edit.dropped = true
		e[i] = edit
	}
}

// call returns the start of a call of a function in [Schema].
func call(name string) string { return " " + Schema + "." + name + "(" }

// rewrite builds the text that the grammar sees, and remembers where each part came from.
type rewrite struct {
	source string
	copied int // how much of source is behind
	text   strings.Builder
	pieces []piece
}

// piece is a part of the rewritten text that starts at the byte at.
type piece struct {
	at, origin int
	inserted   bool
}

func (r *rewrite) copyTo(end int) {
	r.pieces = append(r.pieces, piece{at: r.text.Len(), origin: r.copied})
	r.text.WriteString(r.source[r.copied:end])
	r.copied = end
}

// replace puts text in the place of the source's bytes from start to end.
func (r *rewrite) replace(start, end int, text string) {
	r.copyTo(start)
	r.pieces = append(r.pieces, piece{at: r.text.Len(), origin: start, inserted: true})
	r.text.WriteString(text)
	r.copied = end
}

// pieceAt returns the piece that holds a byte of the rewritten text.
func (r *rewrite) pieceAt(location int) piece {
	return r.pieces[sort.Search(len(r.pieces), func(i int) bool { return r.pieces[i].at > location })-1]
}

// origin returns the place in the source of a byte of the rewritten text.
func (r *rewrite) origin(location int) int {
	p := r.pieceAt(location)
	if p.inserted {
		return p.origin
	}
	return p.origin + location - p.at
}

func (r *rewrite) restoreLocations(m protoreflect.Message) {
	if field := m.Descriptor().Fields().ByName("location"); field != nil && field.Kind() == protoreflect.Int32Kind {
		if location := int(m.Get(field).Int()); location >= 0 {
			m.Set(field, protoreflect.ValueOfInt32(int32(r.origin(location))))
		}
	}
	eachChild(m, r.restoreLocations)
}

// parseRewritten is [span.parseAfter] for tokens whose keywords have been settled.
func (s span) parseRewritten(prefix string) (*pg.Node, error) {
	start := s.at(0).start
	r := &rewrite{source: s.text, copied: start}
	r.replace(start, start, prefix)
	s.rewriteSyntax(r, strings.HasSuffix(prefix, "FROM "))
	r.copyTo(s.end)
	raws, err := standard(r.text.String())
	if failure, ok := errors.AsType[*pgerror.Error](err); ok && failure.Offset > 0 {
		inserted := r.pieceAt(failure.Offset - 1).inserted
		failure.Offset = r.origin(failure.Offset-1) + 1
		if inserted && strings.HasPrefix(failure.Message, "syntax error") {
			// The message must not quote what the client never wrote.
			failure = s.at(s.tokenAt(failure.Offset - 1)).syntaxError()
			err = failure
		}
		if failure.Offset > s.end && s.end < len(s.text) && strings.HasSuffix(failure.Message, "end of input") {
			return nil, token{start: s.end, text: strings.Fields(s.text[s.end:])[0]}.syntaxError()
		}
	}
	if err != nil {
		return nil, err
	}
	if len(raws) != 1 {
		return nil, s.at(0).syntaxError()
	}
	r.restoreLocations(raws[0].Stmt.ProtoReflect())
	return raws[0].Stmt, nil
}
