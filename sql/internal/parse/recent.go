package parse

import (
	"hash/maphash"
	"strings"
	"sync/atomic"
)

// longestKept bounds the texts whose trees are kept, and with that their memory.
const longestKept = 512

// recent keeps the encoded trees of short texts. Clients repeat these all day,
// as do defaults and checks, and calling the grammar costs more than all else
// that such a statement needs. A text has one slot, and displaces what was there.
var (
	recent     [256]atomic.Pointer[keptTree]
	recentSeed = maphash.MakeSeed()
)

type keptTree struct {
	text    string
	encoded []byte
}

// recentTree is parseTree for text that may have been seen before. The result is read-only.
func recentTree(text string) ([]byte, error) {
	if len(text) > longestKept {
		return parseTree(text)
	}
	slot := &recent[maphash.String(recentSeed, text)%uint64(len(recent))]
	if kept := slot.Load(); kept != nil && kept.text == text {
		return kept.encoded, nil
	}
	encoded, err := parseTree(text)
	if err == nil {
		slot.Store(&keptTree{strings.Clone(text), encoded})
	}
	return encoded, err
}
