package text

import (
	"bytes"

	"github.com/dfd-sql/dfd/internal/vector"
)

// markContaining marks the rows of in that contain sought.
//
// Searching a short string is mostly overhead. But rows that were read together
// lie one after another in a buffer, so one search can run on past the end of
// its row, and clear many of those that follow.
func markContaining(in *vector.Vector, sought []byte, results []bool) {
	const nearby, lookahead = 64, 4 << 10
	// In this buffer, sought starts nowhere from the last row up to clearTo.
	buffer, lastStart, lastEnd, clearTo := -1, 0, 0, 0
	views := in.Views()[:len(results)]
	for i := range views {
		w := &views[i]
		if w.Len() <= vector.MaxInline {
			results[i] = bytes.Contains(w.Bytes(nil), sought)
			continue
		}
		start := int(w.Tail >> 32)
		end := start + w.Len()
		follows := int(uint32(w.Tail)) == buffer && start >= lastStart
		if !follows || clearTo <= end-len(sought) {
			buffer = int(uint32(w.Tail))
			stop := end + lookahead*vector.Bit(follows && start-lastEnd < nearby)
			clearTo = start + skipTo(in.Buffers[buffer][start:min(stop, len(in.Buffers[buffer]))], sought)
		}
		results[i], lastStart, lastEnd = clearTo <= end-len(sought), start, end
	}
}

// skipTo returns the first place in s where sought starts, or could if s went on.
func skipTo(s, sought []byte) int {
	for at := 0; ; at++ {
		skipped, alike := skipUnlike(s[at:], sought)
		if at += skipped; !alike {
			if i := bytes.Index(s[at:], sought); i >= 0 {
				return at + i
			}
			return max(len(s)-len(sought)+1, 0)
		}
		if bytes.HasPrefix(s[at:], sought) {
			return at
		}
	}
}
