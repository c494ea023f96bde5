//go:build cgo

package parse

/*
#include <pthread.h>
#include <stdlib.h>

// The parser library's interface, whose header is not on this package's path.
typedef struct { char *message, *funcname, *filename; int lineno, cursorpos; char *context; } PgQueryError;
typedef struct { size_t len; char *data; } PgQueryProtobuf;
typedef struct { PgQueryProtobuf parse_tree; char *stderr_buffer; PgQueryError *error; } PgQueryProtobufParseResult;
typedef struct { char *query; PgQueryError *error; } PgQueryDeparseResult;
PgQueryProtobufParseResult pg_query_parse_protobuf(const char *input);
void pg_query_free_protobuf_parse_result(PgQueryProtobufParseResult result);
PgQueryDeparseResult pg_query_deparse_protobuf(PgQueryProtobuf tree);
void pg_query_free_deparse_result(PgQueryDeparseResult result);

// A job parses text if that is set, and otherwise deparses tree.
typedef struct {
	char *text;
	PgQueryProtobuf tree;
	PgQueryProtobufParseResult parsed;
	PgQueryDeparseResult deparsed;
} job;

static void *work(void *arg) {
	job *j = arg;
	if (j->text)
		j->parsed = pg_query_parse_protobuf(j->text);
	else
		j->deparsed = pg_query_deparse_protobuf(j->tree);
	return NULL;
}

static int run_with_stack(job *j, size_t stack) {
	pthread_attr_t attr;
	pthread_t thread;
	int err = pthread_attr_init(&attr);
	if (err)
		return err;
	err = pthread_attr_setstacksize(&attr, stack);
	if (!err)
		err = pthread_create(&thread, &attr, work, j);
	pthread_attr_destroy(&attr);
	return err ? err : pthread_join(thread, NULL);
}
*/
import "C"

import (
	"syscall"
	"unsafe"

	"github.com/pganalyze/pg_query_go/v6/parser"

	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// shortText is the most bytes that cannot nest deeply enough to overflow
	// an ordinary thread's stack.
	shortText = 2 << 10
	// maxDepth bounds the depth of a tree, as its tokens show it.
	maxDepth          = 6000
	maxDeparseNesting = maxNesting
	// deepStack is ample for maxDepth. Only the pages that are used cost memory.
	deepStack = 128 << 20
)

type libraryError = parser.Error

func scanTokens(text string) ([]byte, error) { return parser.ScanToProtobuf(text) }

func parseTree(text string) ([]byte, error) {
	if len(text) <= shortText {
		return parser.ParseToProtobuf(text)
	}
	job := C.job{text: C.CString(text)}
	defer C.free(unsafe.Pointer(job.text))
	if err := runDeep(&job); err != nil {
		return nil, err
	}
	defer C.pg_query_free_protobuf_parse_result(job.parsed)
	if job.parsed.error != nil {
		return nil, errorOf(job.parsed.error)
	}
	if job.parsed.parse_tree.len > 1<<30 {
		return nil, pgerror.New(pgerror.ProgramLimitExceeded, "statement is too long")
	}
	return C.GoBytes(unsafe.Pointer(job.parsed.parse_tree.data), C.int(job.parsed.parse_tree.len)), nil
}

func deparseTree(encoded []byte) (string, error) {
	if len(encoded) <= shortText {
		return parser.DeparseFromProtobuf(encoded)
	}
	job := C.job{tree: C.PgQueryProtobuf{len: C.size_t(len(encoded)), data: (*C.char)(C.CBytes(encoded))}}
	defer C.free(unsafe.Pointer(job.tree.data))
	if err := runDeep(&job); err != nil {
		return "", err
	}
	defer C.pg_query_free_deparse_result(job.deparsed)
	if job.deparsed.error != nil {
		return "", errorOf(job.deparsed.error)
	}
	return C.GoString(job.deparsed.query), nil
}

// runDeep runs job on a thread of its own, because the library recurses without a limit.
func runDeep(job *C.job) error {
	if errno := C.run_with_stack(job, deepStack); errno != 0 {
		return pgerror.New(pgerror.OutOfMemory, "could not start a thread for a long statement: %v", syscall.Errno(errno))
	}
	return nil
}

func errorOf(e *C.PgQueryError) error {
	return &libraryError{Message: C.GoString(e.message), Funcname: C.GoString(e.funcname), Cursorpos: int(e.cursorpos)}
}
