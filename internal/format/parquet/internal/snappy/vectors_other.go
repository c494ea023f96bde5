//go:build !amd64 || purego

package snappy

func hasVectors() bool { return false }

func decodeVectors(_, _ []byte, out, in int) (nextOut, nextIn int) { return out, in }
