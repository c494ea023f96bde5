//go:build !amd64 || purego

package snappy

func vectorDecoders() []vectorDecoder { return nil }
