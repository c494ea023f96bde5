package types

import (
	"fmt"
	"strings"
)

// FormatType returns the name of t with its modifier, as format_type prints it.
func FormatType(t Type) string {
	if t.named() != nil {
		return t.String()
	}
	if t.IsArray() && !t.Polymorphic() {
		return FormatType(t.Element()) + "[]"
	}
	name, typmod := t.String(), t.Typmod()
	if typmod < 0 {
		if t.Kind == KindBpchar {
			return t.Name() // a bare "character" would mean character(1)
		}
		if t.Kind == KindBit {
			return `"bit"` // and a bare bit, bit(1)
		}
		return name
	}
	switch t.Kind {
	case KindBit, KindVarbit:
		return fmt.Sprintf("%s(%d)", name, typmod)
	case KindVarchar, KindBpchar:
		return fmt.Sprintf("%s(%d)", name, typmod-typmodHeader)
	case KindNumeric:
		// The scale is a signed number of eleven bits, below the precision's sixteen.
		typmod -= typmodHeader
		return fmt.Sprintf("%s(%d,%d)", name, typmod>>16, typmod<<21>>21)
	case KindTime, KindTimeTZ, KindTimestamp, KindTimestampTZ:
		base, zone, _ := strings.Cut(name, " ")
		return fmt.Sprintf("%s(%d) %s", base, typmod, zone)
	case KindInterval:
		return name + intervalModifierText(typmod)
	}
	return name
}

// intervalModifierText reads a mask of fields from the high half of typmod and
// a precision from the low half. A half that is all ones restricts nothing.
func intervalModifierText(typmod int32) string {
	var names []string
	if mask := typmod >> 16; mask != 0x7FFF {
		for _, field := range [...]struct {
			bit  int
			name string
		}{{2, "year"}, {1, "month"}, {3, "day"}, {10, "hour"}, {11, "minute"}, {12, "second"}} {
			if mask>>field.bit&1 != 0 {
				names = append(names, field.name)
			}
		}
	}
	text := ""
	if len(names) > 0 {
		text = " " + names[0]
	}
	if len(names) > 1 {
		text += " to " + names[len(names)-1]
	}
	if precision := typmod & 0xFFFF; precision != 0xFFFF {
		text += fmt.Sprintf("(%d)", precision)
	}
	return text
}
