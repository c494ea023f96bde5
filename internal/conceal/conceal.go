// Package conceal takes the contents of files out of errors.
//
// An error about a file quotes the value at fault. That value may be in a row or
// a column that a view or a grant hides, so only superusers may see it.
package conceal

import (
	"regexp"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

// place matches how errors say where in a file they arose.
var place = regexp.MustCompile(`\bfile "[^"]*"(, line \d+)?`)

// FileContents returns err, or only its SQLSTATE and its place if it may quote a file.
func FileContents(err error) error {
	const classDataException = "22"
	code := pgerror.CodeOf(err)
	if !strings.HasPrefix(string(code), classDataException) && code != pgerror.DatatypeMismatch {
		return err
	}
	where := place.FindString(err.Error())
	if where == "" {
		return err
	}
	return pgerror.New(code, "%s: the data does not fit its table", where).
		WithHint("A superuser who runs the statement is told the cause.")
}
