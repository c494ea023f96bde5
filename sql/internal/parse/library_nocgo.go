//go:build !cgo

package parse

import "github.com/wasilibs/go-pgquery/parser"

// Without a C compiler the same parser runs as WebAssembly. Its stack is small
// and cannot be enlarged, and an overflow breaks it for good.
const (
	shortText         = 256
	maxDepth          = 200
	maxDeparseNesting = 2 * maxDepth
)

type libraryError = parser.Error

func scanTokens(text string) ([]byte, error) { return parser.ScanToProtobuf(text) }

func parseTree(text string) ([]byte, error) { return parser.ParseToProtobuf(text) }

func deparseTree(encoded []byte) (string, error) { return parser.DeparseFromProtobuf(encoded) }
