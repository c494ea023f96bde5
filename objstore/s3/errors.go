package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/minio/minio-go/v7"

	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

// causes explains error codes. A store's own messages are never passed on,
// since some quote the key or the token that they refuse.
var causes = map[string]string{
	"InvalidAccessKeyId":    "the store does not know the access key",
	"SignatureDoesNotMatch": "the secret key is wrong",
	"ExpiredToken":          "the session token has expired",
	"InvalidToken":          "the session token is not valid",
	"RequestTimeTooSkewed":  "this node's clock is wrong",
	"InvalidObjectState":    "the object is archived",
}

// explain turns the failure of a request into an error with a SQLSTATE.
func (s *store) explain(verb string, o object, err error) error {
	if _, explained := errors.AsType[*pgerror.Error](err); explained {
		return err
	}
	fail := func(code pgerror.Code, format string, args ...any) *pgerror.Error {
		return pgerror.New(code, "could not %s \"%s\": %s", verb, o.path, fmt.Sprintf(format, args...))
	}
	answer := minio.ToErrorResponse(err)
	switch status := answer.StatusCode; {
	case status == 0:
		return remote.Failed(verb, o.path, err)
	case answer.Code == minio.NoSuchBucket:
		// This is not fs.ErrNotExist, which would pass for the end of a log.
		return fail(pgerror.UndefinedFile, "bucket \"%s\" does not exist at %s", o.bucket, s.endpoint)
	case answer.Code == minio.NoSuchKey:
		return remote.Missing(o.path)
	case status == http.StatusPreconditionFailed && verb == "write":
		return fmt.Errorf("%w: %w", pgerror.New(pgerror.DuplicateFile, "could not write \"%s\"", o.path), fs.ErrExist)
	case status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable:
		return remote.Changed(o.path)
	case status == http.StatusForbidden, status == http.StatusUnauthorized, causes[answer.Code] != "":
		return fail(pgerror.InsufficientPrivilege, "access to bucket \"%s\" is denied (%s)", o.bucket, cmp.Or(causes[answer.Code], answer.Code)).
			WithDetail("%s", s.identity())
	case status == http.StatusInsufficientStorage, answer.Code == "QuotaExceeded", answer.Code == "XMinioAdminBucketQuotaExceeded":
		return fail(pgerror.DiskFull, "bucket \"%s\" is full", o.bucket)
	case status == http.StatusNotImplemented:
		return fail(pgerror.FeatureNotSupported, "the store at %s does not implement the request", s.endpoint)
	}
	return fail(pgerror.IOError, "the store at %s answered %d (%s)", s.endpoint, answer.StatusCode, answer.Code)
}
