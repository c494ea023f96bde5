package text

// skipUnlike skips the places in s that differ from sought, which is not empty,
// in its first, middle or last byte. It tries sixteen at once, and so stops
// either at one that is alike, or when fewer than sixteen are left.
//
//go:noescape
func skipUnlike(s, sought []byte) (skipped int, alike bool)
