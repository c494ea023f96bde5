package glue

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/objstore/s3"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	attempts   = 6
	firstPause = 100 * time.Millisecond
	// mostAnswerBytes bounds one page.
	mostAnswerBytes = 256 << 20
)

// client makes Glue's calls, which are JSON over HTTP, for one database.
type client struct {
	signer              *s3.Signer
	endpoint            string
	catalogID, database string
}

// request has the parameters of all three calls.
type request struct {
	CatalogID           string `json:"CatalogId,omitempty"`
	DatabaseName        string
	Name                string `json:",omitempty"`
	TableName           string `json:",omitempty"`
	ExcludeColumnSchema bool   `json:",omitempty"`
	NextToken           string `json:",omitempty"`
}

// answer has the results of all three calls.
type answer struct {
	Table      *tableInfo
	TableList  []*tableInfo
	Partitions []partitionInfo
	NextToken  string
}

type tableInfo struct {
	Name, Description, TableType string
	Parameters                   map[string]string
	StorageDescriptor            storageInfo
	PartitionKeys                []columnInfo
}

type storageInfo struct {
	Columns               []columnInfo
	Location, InputFormat string
	SerdeInfo             struct {
		SerializationLibrary string
		Parameters           map[string]string
	}
}

type columnInfo struct{ Name, Type, Comment string }

type partitionInfo struct {
	Values            []string
	StorageDescriptor storageInfo
}

// errNotFound does not say whether it is the table or the database that is missing.
var errNotFound = errors.New("EntityNotFoundException")

// pages makes a call for as long as its answer has another page.
func (c *client) pages(ctx context.Context, action string, req request, visit func(*answer) bool) error {
	seen := map[string]bool{}
	for {
		page, err := c.call(ctx, action, req)
		if err != nil {
			return err
		}
		if !visit(page) || seen[page.NextToken] {
			return c.fail(pgerror.ProtocolViolation, "the answer to "+action+" is not a page of a list")
		}
		if page.NextToken == "" {
			return nil
		}
		req.NextToken, seen[page.NextToken] = page.NextToken, true
	}
}

// call makes a request, and makes it again while it fails for a passing reason.
func (c *client) call(ctx context.Context, action string, req request) (*answer, error) {
	req.CatalogID, req.DatabaseName = c.catalogID, c.database
	body, err := json.Marshal(req)
	if err != nil {
		return nil, err
	}
	for n, pause := 1, firstPause; ; n, pause = n+1, 2*pause {
		got, passing, err := c.attempt(ctx, action, body)
		if err != nil && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if !passing || n == attempts {
			return got, err
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *client) attempt(ctx context.Context, action string, body []byte) (_ *answer, passing bool, _ error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint+"/", bytes.NewReader(body))
	if err != nil {
		return nil, false, err
	}
	req.Header.Set("Content-Type", "application/x-amz-json-1.1")
	req.Header.Set("X-Amz-Target", "AWSGlue."+action)
	if err := c.signer.Sign(ctx, req, body, service); err != nil {
		return nil, false, err
	}
	response, err := c.signer.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, true, c.fail(pgerror.ConnectionFailure, err.Error())
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, mostAnswerBytes))
	if err != nil {
		return nil, true, c.fail(pgerror.ConnectionFailure, err.Error())
	}
	if response.StatusCode != http.StatusOK {
		passing, err = c.explain(action, response, text)
		return nil, passing, err
	}
	var got answer
	if json.Unmarshal(text, &got) != nil {
		return nil, false, c.fail(pgerror.ProtocolViolation, "the answer to "+action+" is not Glue's")
	}
	return &got, false, nil
}

// explain passes on only the name of Glue's error, since some of its messages quote the request's headers.
func (c *client) explain(action string, response *http.Response, text []byte) (passing bool, _ error) {
	var failure struct {
		Type string `json:"__type"`
	}
	if json.Unmarshal(text, &failure) != nil || failure.Type == "" {
		failure.Type = response.Header.Get("X-Amzn-ErrorType")
	}
	name, _, _ := strings.Cut(failure.Type[strings.IndexByte(failure.Type, '#')+1:], ":")
	if name == "" {
		name = response.Status
	}
	status := response.StatusCode
	isDenial := status == http.StatusUnauthorized || status == http.StatusForbidden
	switch name {
	case "EntityNotFoundException":
		return false, errNotFound
	case "ThrottlingException", "OperationTimeoutException", "InternalServiceException":
		passing = true
	case "AccessDeniedException", "UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException":
		isDenial = true
	}
	if isDenial {
		return false, c.fail(pgerror.InsufficientPrivilege, "access to "+action+" is denied ("+name+")")
	}
	if passing || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError {
		return true, c.fail(pgerror.ConnectionFailure, "it answered "+name)
	}
	return false, c.fail(pgerror.IOError, "it answered "+name)
}

func (c *client) fail(code pgerror.Code, cause string) error {
	return pgerror.New(code, "could not read Glue database \"%s\" at %s: %s", c.database, c.endpoint, cause)
}
