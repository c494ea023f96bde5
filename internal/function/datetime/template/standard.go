package template

import "strings"

// Parts says what kinds of field a template has.
type Parts struct{ Date, Time, Zone bool }

// Parts returns the kinds of field in the template.
func (t Template) Parts() (parts Parts) {
	for _, it := range t {
		switch {
		case it.field == fieldEra || it.field >= fieldCentury:
			parts.Date = true
		case it.field >= fieldZone:
			parts.Zone = true
		case it.field >= fieldMeridiem:
			parts.Time = true
		}
	}
	return parts
}

// standardSeparators are all that the SQL standard allows between fields.
const standardSeparators = "-./,':; "

// CheckStandard says why the SQL standard would not take a pattern.
func CheckStandard(pattern string) error {
	for i, unquoted := range strings.Split(pattern, `"`) {
		if i%2 == 1 {
			continue
		}
		for _, it := range Parse(unquoted) {
			if it.field <= separator && !strings.Contains(standardSeparators, it.text) {
				return invalid("invalid datetime format separator: \"%s\"", it.text)
			}
		}
	}
	return nil
}

// ScanStandard is like Scan, but as strict as the SQL standard: the text must match the
// whole template, and end with it.
func (t Template) ScanStandard(text string) (Scanned, error) {
	s := scanner{text: text, rest: input(text), fixed: true}
	for i := range t {
		switch it := &t[i]; {
		case s.rest == "":
			return Scanned{}, invalid("input string is too short for datetime format")
		case it.field > separator:
			if err := s.read(it, t.delimited(i)); err != nil {
				return Scanned{}, err
			}
		case !s.rest.take(it.text):
			return Scanned{}, invalid("unmatched format character \"%s\"", it.text)
		}
	}
	if s.skipSpaces(); s.rest != "" {
		return Scanned{}, invalid("trailing characters remain in input string after datetime format")
	}
	return s.resolve()
}
