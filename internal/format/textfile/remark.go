package textfile

import (
	"fmt"
	"regexp"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
)

// culprit is a value that keeps a column from having a type other than text.
type culprit struct {
	value, path string
	// at is an offset in a tally's text, and a line once the survey has merged it.
	at int64
}

var (
	quantity = regexp.MustCompile(`^-?[\d.,]+(%|[a-z]{1,2}|\pZ\PN{1,4})$`)
	dateName = regexp.MustCompile(`(?i)(^|[ _])(date|datum|day)$|^date[ _]|[ _](at|on)$|(?-i:[a-z]Date$)`)
)

// remark explains a column's type where a user might expect another.
func (g *Guess) remark(path, name string, t types.Type) (r format.Remark, ok bool) {
	const fix = `; to convert it, set the option "types", with "null" or on_error 'skip' for what does not fit`
	var cause string
	switch value := `"` + g.culprit.value + `"`; {
	case t.Category() == types.CategoryNumeric && g.point.whole == 5 && dateName.MatchString(name):
		cause = "and may hold a spreadsheet's serial numbers of days; date '1899-12-30' plus such a number is its date"
	case t.Is(types.KindUnknown):
		t, cause, r.Quiet = types.Text, `since it has no values; set the option "types"`, true
	case !t.Is(types.KindText) && !t.Is(types.KindJSONB) || g.Empty() || g.kinds&(1<<Nested) != 0:
		return r, false
	case g.Codes():
		cause, r.Quiet = "since "+value+" would lose its spelling as a number"+fix, true
	case g.mayBeLists() && !g.Text():
		cause = `since its commas may separate lists; if they mark decimals, set the option "decimal" to ','`
	case !g.Text():
		cause, r.Quiet = "since its values are written as strings"+fix, t.Is(types.KindText)
	case g.culprit.value == "":
		cause = "since it spells its values in more than one way" + fix
	case quantity.MatchString(g.culprit.value):
		cause = "since " + value + " has a unit; take the number out in the query, with rtrim for example"
	case g.typed > 0:
		cause, r.Quiet = "since "+value+" is unlike its other values"+fix, !g.Mostly() || g.seen&asCode != 0
	default:
		return r, false
	}
	place := fmt.Sprintf("file \"%s\"", path)
	if g.culprit.value != "" {
		place += fmt.Sprintf(", line %d", g.culprit.at)
	}
	r.Text = fmt.Sprintf("%s: column \"%s\" is %s, %s", place, name, t, cause)
	return r, true
}
