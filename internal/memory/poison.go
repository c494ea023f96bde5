//go:build poison

package memory

// Poison overwrites a buffer whose contents nobody may rely on any more, so
// that a test which does rely on them fails.
func Poison(b []byte) {
	if len(b) == 0 {
		return
	}
	b[0] = 0xA5
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
}
