//go:build !amd64

package text

// skipUnlike skips nothing here, and so leaves the search to bytes.Index.
func skipUnlike(_, _ []byte) (skipped int, alike bool) { return 0, false }
