package s3

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/dfd-sql/dfd/objstore/internal/remote"
	"github.com/dfd-sql/dfd/pgerror"
)

// answer is what is known of a request that failed. The zero answer is that of one that did not, or was never made.
type answer struct {
	err error
	// status is zero if no response came.
	status int
	code   string
	// region is where the store says that the bucket is.
	region string
	// lost says that the request may have arrived, but no readable response did.
	lost bool
}

var expectedRegion = regexp.MustCompile(`expecting '([^']+)'`)

func answerOf(err error) answer {
	a := answer{err: err}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		a.status = response.HTTPStatusCode()
		a.region = response.Response.Header.Get("X-Amz-Bucket-Region")
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		a.lost = a.status < http.StatusMultipleChoices && !untrusted
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		a.code = refusal.ErrorCode()
		if match := expectedRegion.FindStringSubmatch(refusal.ErrorMessage()); match != nil {
			a.region = cmp.Or(a.region, match[1])
		}
	}
	return a
}

// inDoubt reports whether the request may have taken effect.
func (a answer) inDoubt() bool { return a.lost || a.status >= http.StatusInternalServerError }

// transient reports whether another attempt may succeed.
func (a answer) transient() bool {
	switch a.status {
	case http.StatusNotImplemented, http.StatusInsufficientStorage:
		return false
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return true
	}
	_, timedOut := retry.DefaultRetryableErrorCodes[a.code]
	_, throttled := retry.DefaultThrottleErrorCodes[a.code]
	return a.inDoubt() || timedOut || throttled
}

func (a answer) misdirected() bool {
	redirects := a.status == http.StatusMovedPermanently || a.status == http.StatusTemporaryRedirect
	return (redirects || a.status == http.StatusBadRequest) && regionPattern.MatchString(a.region)
}

func (a answer) denied() bool {
	return a.status == http.StatusForbidden || a.status == http.StatusUnauthorized || causes[a.code] != ""
}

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
func (s *store) explain(verb string, o object, id *identity, a answer) error {
	fail := func(code pgerror.Code, format string, args ...any) *pgerror.Error {
		return pgerror.New(code, "could not %s \"%s\": %s", verb, o.path, fmt.Sprintf(format, args...))
	}
	switch {
	case a.status < http.StatusMultipleChoices && a.code == "":
		return remote.Failed(verb, o.path, a.err)
	case a.code == "NoSuchBucket":
		// This is not fs.ErrNotExist, which would pass for the end of a log.
		return fail(pgerror.UndefinedFile, "bucket \"%s\" does not exist at %s", o.bucket, s.destination.name())
	case a.code == "NoSuchKey", a.code == "NotFound" && (verb == "read" || verb == "remove"):
		return remote.Missing(o.path)
	case a.status == http.StatusPreconditionFailed && verb == "write":
		return remote.Exists(o.path)
	case a.status == http.StatusPreconditionFailed, a.status == http.StatusRequestedRangeNotSatisfiable:
		return remote.Changed(o.path)
	case a.denied():
		cause := cmp.Or(causes[a.code], a.code)
		return fail(pgerror.InsufficientPrivilege, "access to bucket \"%s\" is denied (%s)", o.bucket, cause).
			WithDetail("%s", id.describe())
	case a.status == http.StatusInsufficientStorage, a.code == "QuotaExceeded",
		a.code == "XMinioAdminBucketQuotaExceeded":
		return fail(pgerror.DiskFull, "bucket \"%s\" is full", o.bucket)
	case a.status == http.StatusNotImplemented:
		return fail(pgerror.FeatureNotSupported, "%s does not implement the request", s.destination.name())
	}
	return fail(pgerror.IOError, "%s answered %d (%s)", s.destination.name(), a.status, a.code)
}
