//go:build !linux

package memory

import (
	"errors"
	"os"
)

func mapFile(*os.File, int) ([]byte, error) { return nil, errUnpageable(errors.ErrUnsupported) }

func allocateRange(*os.File, int64, int64, int64) error { return errUnpageable(errors.ErrUnsupported) }

func releaseRange(*os.File, int64, int64) {}

func dropPages([]byte) {}

func unmap([]byte) {}
