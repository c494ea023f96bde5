package textfile

import (
	"bytes"
	"fmt"
	"regexp"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
)

// culprit is a value that keeps a column from having a type other than text.
type culprit struct {
	value, path string
	// unit is what follows the number, if the value is like "12 kg".
	unit string
	// at is an offset in a tally's text, and a line once the survey has merged it.
	at int64
}

// unitOf returns the short word or the percent sign that follows a number, or nil.
func unitOf(s []byte) []byte {
	const longest = 4
	rest := bytes.TrimLeft(s, "-0123456789.,")
	unit := bytes.TrimLeft(rest, spaces)
	if len(rest) == len(s) || utf8.RuneCount(unit) > longest || bytes.ContainsFunc(unit, unicode.IsDigit) {
		return nil
	}
	return unit
}

var dateName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[ _])(date|datum|day)$|^date[ _]|[ _](at|on)$|(?-i:[a-z]Date$)`)
})

// remark explains a column's type where a user might expect another.
func (g *Guess) remark(path, name string, t types.Type) (r format.Remark, ok bool) {
	const fix = `; to convert it, set the option "types", with "null" or on_error 'skip' for what does not fit`
	place, subject := fmt.Sprintf("file \"%s\"", path), fmt.Sprintf("column \"%s\" is %s", name, t)
	if g.culprit.value != "" {
		place += fmt.Sprintf(", line %d", g.culprit.at)
	}
	var cause string
	switch fallback := t.Is(types.KindText) || t.Is(types.KindJSONB); {
	case t.Category() == types.CategoryNumeric && g.point.whole == 5 && dateName().MatchString(name):
		cause = ", and may hold a spreadsheet's serial numbers of days; date '1899-12-30' plus such a number is its date"
	case t.Is(types.KindUnknown):
		subject, cause, r.Quiet = fmt.Sprintf("column \"%s\" is text", name), `, since it has no values; set the option "types"`, true
	case !fallback || g.Empty() || g.kinds&(1<<Nested) != 0:
		return r, false
	case g.Codes():
		cause, r.Quiet = fmt.Sprintf(", since \"%s\" would lose its spelling as a number%s", g.culprit.value, fix), true
	case g.mayBeLists() && !g.Text():
		cause = `, since its commas may separate lists; if they mark decimals, set the option "decimal" to ','`
	case !g.Text():
		cause, r.Quiet = ", since its values are written as strings"+fix, t.Is(types.KindText)
	case g.words == 0 && g.culprit.value == "":
		cause = ", since it spells its values in more than one way" + fix
	case g.words == 0:
		cause = fmt.Sprintf(", since \"%s\" is spelled unlike the values above it%s", g.culprit.value, fix)
	case g.culprit.unit != "" && !g.has(hasOtherUnit):
		cause = fmt.Sprintf(", since \"%s\" has a unit; take the number out in the query, with rtrim for example", g.culprit.value)
	case g.typed > 0:
		cause, r.Quiet = fmt.Sprintf(", since \"%s\" is unlike its other values%s", g.culprit.value, fix), !g.Mostly() || g.has(hasCode)
	default:
		return r, false
	}
	r.Text = place + ": " + subject + cause
	return r, true
}
