package format

import (
	"context"
	"errors"
	"fmt"

	"github.com/dfd-sql/dfd/pgerror"
)

// ErrCutShort is the damage of a file that ends too early.
var ErrCutShort = errors.New("it is cut short")

// Blame names a file of some kind in err, unless that is nil. An error that has
// no SQLSTATE yet is damage.
func Blame(kind, path string, err error) error {
	_, hasCode := errors.AsType[*pgerror.Error](err)
	switch {
	case err == nil:
		return nil
	case hasCode, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("file \"%s\": %w", path, err)
	}
	return pgerror.New(pgerror.DataCorrupted, "%s file \"%s\" is corrupt: %v", kind, path, err)
}

// CatchDamage is deferred, and makes an error of the panic with which a library
// meets a damaged file.
func CatchDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
}
