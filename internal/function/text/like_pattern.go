package text

import (
	"bytes"
	"context"

	"github.com/dfd-sql/dfd/internal/vector"
)

// likePattern is a LIKE pattern, cut at each %. The first segment must match at
// the start, and the last at the end. Those between may match anywhere, and
// since each has a fixed length, the leftmost place is always best. So a match
// never backtracks past a %.
type likePattern struct {
	ctx      context.Context
	unit     unit
	segments []likeSegment
	// longest is the longest run of literal text.
	longest []byte
	// literal says that there is no _ in the pattern.
	literal bool
	// endsInEscape says that the pattern is malformed. As in PostgreSQL, only
	// the strings that reach the fault find out: they are the ones that match.
	endsInEscape bool
}

// likeSegment is literal text, followed by any number of gaps.
type likeSegment struct {
	head   []byte
	gaps   []likeGap
	length int // in units
}

// likeGap is one _ and the literal text after it.
type likeGap struct{ text []byte }

func parseLike(ctx context.Context, source []byte, u unit) *likePattern {
	p := &likePattern{ctx: ctx, unit: u, segments: []likeSegment{{}}, literal: true}
	for i := 0; i < len(source); i++ {
		last := &p.segments[len(p.segments)-1]
		switch c := source[i]; {
		case c == '%':
			p.segments = append(p.segments, likeSegment{})
		case c == '_':
			last.gaps, p.literal = append(last.gaps, likeGap{}), false
			last.length++
		case c == '\\' && i+1 == len(source):
			last.gaps, p.literal, p.endsInEscape = append(last.gaps, likeGap{}), false, true
			p.segments = append(p.segments, likeSegment{})
		default:
			if c == '\\' {
				i++
			}
			text := &last.head
			if len(last.gaps) > 0 {
				text = &last.gaps[len(last.gaps)-1].text
			}
			*text = append(*text, source[i])
			last.length += u.count(source[i : i+1])
			if len(*text) > len(p.longest) {
				p.longest = *text
			}
		}
	}
	return p
}

// matchAll matches every row. The common shapes get loops of their own.
func (p *likePattern) matchAll(in *vector.Vector, results []bool) {
	views, buffers := in.Views()[:len(results)], in.Buffers
	first, last := p.segments[0].head, p.segments[len(p.segments)-1].head
	switch {
	case p.literal && len(p.segments) == 2 && len(last) == 0:
		matchPrefix(in, first, results)
	case p.literal && len(p.segments) == 2 && len(first) == 0:
		for i := range views {
			results[i] = bytes.HasSuffix(views[i].Bytes(buffers), last)
		}
	case len(first) == 0 && len(p.longest) > 0:
		const enough = 32 // bytes to tell rows apart; more could make the search quadratic
		markContaining(in, p.longest[:min(len(p.longest), enough)], results)
		if p.literal && len(p.segments) == 3 && len(last) == 0 && len(p.longest) <= enough {
			return
		}
		for i, candidate := range results {
			if candidate {
				results[i] = p.match(views[i].Bytes(buffers))
			}
		}
	default:
		for i := range views {
			results[i] = p.match(views[i].Bytes(buffers))
		}
	}
}

// matchPrefix settles most rows by the four bytes in the view itself.
func matchPrefix(in *vector.Vector, prefix []byte, results []bool) {
	views := in.Views()[:len(results)]
	var want, mask uint64
	for i, c := range prefix[:min(len(prefix), 4)] {
		want, mask = want|uint64(c)<<(32+8*i), mask|0xFF<<(32+8*i)
	}
	for i := range views {
		results[i] = vector.Bit(views[i].Head&mask == want)&vector.Bit(views[i].Len() >= len(prefix)) != 0
	}
	if len(prefix) <= 4 {
		return
	}
	for i, candidate := range results {
		if candidate {
			results[i] = bytes.HasPrefix(views[i].Bytes(in.Buffers), prefix)
		}
	}
}

func (p *likePattern) match(s []byte) bool {
	s, ok := p.cutPrefix(s, &p.segments[0])
	if !ok || len(p.segments) == 1 {
		return ok && len(s) == 0
	}
	last := len(p.segments) - 1
	for i := 1; i < last; i++ {
		if s, ok = p.cutThrough(s, &p.segments[i]); !ok {
			return false
		}
	}
	start := p.unit.offsetFromEnd(s, p.segments[last].length)
	if start < 0 {
		return false
	}
	_, ok = p.cutPrefix(s[start:], &p.segments[last])
	return ok
}

// cutPrefix returns what follows the segment, if it matches at the start of s.
func (p *likePattern) cutPrefix(s []byte, segment *likeSegment) (rest []byte, ok bool) {
	s, ok = bytes.CutPrefix(s, segment.head)
	for _, gap := range segment.gaps {
		if !ok || len(s) == 0 {
			return nil, false
		}
		s, ok = bytes.CutPrefix(s[p.unit.offset(s, 1):], gap.text)
	}
	return s, ok
}

// cutThrough returns what follows the first match of the segment in s. A long
// segment with gaps takes quadratic time, so it gives up when the query ends.
func (p *likePattern) cutThrough(s []byte, segment *likeSegment) (rest []byte, ok bool) {
	for tries := 1; tries%1024 != 0 || p.ctx.Err() == nil; tries++ {
		at := bytes.Index(s, segment.head)
		if at < 0 {
			break
		}
		s = s[at:]
		if rest, ok = p.cutPrefix(s, segment); ok || len(s) == 0 {
			return rest, ok
		}
		s = s[p.unit.offset(s, 1):]
	}
	return nil, false
}
