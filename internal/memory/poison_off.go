//go:build !poison

package memory

// Poison does nothing without the build tag "poison".
func Poison([]byte) {}
