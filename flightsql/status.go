package flightsql

import (
	"cmp"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/dfd-sql/dfd/pgerror"
)

// statusCodes gives gRPC's code for a SQLSTATE, or else for its class.
var statusCodes = map[pgerror.Code]codes.Code{
	"08": codes.Unavailable, "0A": codes.Unimplemented, "26": codes.NotFound, "28": codes.Unauthenticated,
	"25": codes.FailedPrecondition, "55": codes.FailedPrecondition, "2B": codes.FailedPrecondition,
	"3F": codes.NotFound, "40": codes.Aborted, "53": codes.ResourceExhausted, "57": codes.Unavailable,
	"58": codes.Internal, "XX": codes.Internal,

	// A client may retry after Unavailable by itself, which must not hide a lost session.
	"08003": codes.FailedPrecondition,
	"3D":    codes.NotFound,

	pgerror.ProtocolViolation:     codes.InvalidArgument,
	pgerror.QueryCanceled:         codes.Canceled,
	pgerror.InsufficientPrivilege: codes.PermissionDenied,
	pgerror.UndefinedTable:        codes.NotFound,
	pgerror.UndefinedFile:         codes.NotFound,
	pgerror.DuplicateTable:        codes.AlreadyExists,
	pgerror.DuplicateSchema:       codes.AlreadyExists,
}

// statusOf returns err as gRPC sends it. Flight has no field for a SQLSTATE, so it goes in the message.
func statusOf(err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	e := pgerror.From(err)
	message := fmt.Sprintf("%s (SQLSTATE %s)", e.Message, e.Code)
	if e.Detail != "" {
		message += "\nDETAIL: " + e.Detail
	}
	if e.Hint != "" {
		message += "\nHINT: " + e.Hint
	}
	// The message travels in a header, and clients drop the connection over one that is too long.
	const longest = 2000
	if len(message) > longest {
		message = fmt.Sprintf("%.*s... (SQLSTATE %s)", longest/4, message, e.Code)
	}
	return status.Error(cmp.Or(statusCodes[e.Code], statusCodes[e.Code[:min(2, len(e.Code))]], codes.InvalidArgument), message)
}
