package textfile

import (
	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file keeps a type that was guessed when a table was created from altering
// the values that its files have gained since.

// checkStored returns the error for a value that could not be converted, for the
// given reason, or that has lost something by it.
func (c *converter) checkStored(s []byte, failure error) error {
	code, t := pgerror.InvalidTextRepresentation, c.out.Type
	if t.IsInteger() {
		t = types.Numeric // 12.0 is an integer too, and 12.5 has failed already
	}
	g := Guess{currency: c.Currency}
	g.Add(s, 0, c.options)
	if failure != nil {
		code = pgerror.CodeOf(failure)
	} else if g.fits(t) {
		return nil
	}
	return pgerror.New(code, "\"%s\" does not fit the type %s, which was guessed from earlier values; %s",
		Excerpt(s), c.out.Type, format.RefreshAdvice)
}

// fits reports whether a type that a guess can give keeps all the values as they are.
func (g *Guess) fits(t types.Type) bool {
	switch {
	case g.Empty():
		return true
	case t.IsInteger():
		return g.allows(asNumber) && g.integral() && !g.point.huge && !g.point.infinite
	case t.Category() == types.CategoryNumeric:
		return g.allows(asNumber) && (t.Is(types.KindNumeric) || !g.point.beyondFloat && !g.comma.beyondFloat)
	case t.Is(types.KindDate):
		return g.allows(asDate) && !g.has(hasClock)
	case t.Is(types.KindTimestamp), t.Is(types.KindTimestampTZ):
		return g.allows(asDate) && (t.Is(types.KindTimestampTZ) || !g.has(hasZone))
	case t.Is(types.KindTime):
		return g.allows(asTime)
	}
	return !t.Is(types.KindBool) || g.allows(asBool)
}
