package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"

	"github.com/dfd-sql/dfd/pgerror"
)

// Missing is the error for an object that does not exist.
func Missing(path string) error {
	return fmt.Errorf("%w: %w", pgerror.New(pgerror.UndefinedFile, "could not open \"%s\"", path), fs.ErrNotExist)
}

// Exists is the error for a conditional write that has lost.
func Exists(path string) error {
	return fmt.Errorf("%w: %w", pgerror.New(pgerror.DuplicateFile, "could not write \"%s\"", path), fs.ErrExist)
}

// NotAListing is the error for an answer that an SDK would take for an empty listing.
func NotAListing(path string) error {
	return Failed("list", path, errors.New("the answer is not a listing"))
}

// Changed is the error for an object that is no longer the one that was listed.
func Changed(path string) error {
	return pgerror.New(pgerror.IOError, "file \"%s\" has changed since it was listed", path).WithHint("Run the statement again.")
}

// Failed is the error for a request that got no usable answer. It leaves out
// the request's URL, which may hold a secret.
func Failed(verb, path string, err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return pgerror.New(pgerror.IOError, "could not %s \"%s\": %v", verb, path, err)
}
