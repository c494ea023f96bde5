package format

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
)

// Guesser is a Format whose files do not state their header, dialect or types.
// Each file is described on its own evidence, and the Guesser then gives all the
// files of a table one verdict.
type Guesser interface {
	// Agree returns, for each file, the further options under which it must be
	// described again to be read as the others are. It is called until it asks
	// for none. The names are those of the table's columns, if it has any yet.
	Agree(files []*File, names []string) ([]map[string]string, error)
	// Settle returns copies of the files, in which each of the table's columns
	// has one type.
	Settle(files []*File, columns []TableColumn) []*File
}

// Evidence is what a Guesser has learned of a file. It stays on the node that
// described the file.
type Evidence interface {
	// Weight returns about how many bytes it takes.
	Weight() int
}

// TableColumn is one column of a table, across its files.
type TableColumn struct {
	// Positions has the column's position in each file, or -1.
	Positions []int
	// Stored is the type that an earlier guess gave the column, or Unknown.
	// Reading a value that it would alter is an error.
	Stored types.Type
}

// RefreshAdvice ends the error for a value that a stored type would alter.
const RefreshAdvice = "use REFRESH TABLE, or create the view again, to take the types from the files"

// LiveFile is a file that changed a moment ago, so its writer may be in the
// middle of a record.
type LiveFile interface {
	objstore.Reader
	// Grows waits until the file changes again or has come to rest, and reports
	// whether it changed.
	Grows() (bool, error)
}
