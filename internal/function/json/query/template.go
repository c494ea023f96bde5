package query

import (
	"github.com/dfd-sql/dfd/internal/function/datetime/template"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// readByTemplate reads a text as .datetime(pattern) does. The pattern's fields decide the type.
func readByTemplate(pattern, text string) (moment, error) {
	if err := template.CheckStandard(pattern); err != nil {
		return moment{}, err
	}
	t := template.Parse(pattern)
	scanned, err := t.ScanStandard(text)
	if err != nil {
		return moment{}, err
	}
	parts := t.Parts()
	if !parts.Time && (parts.Zone || !parts.Date) {
		return moment{},
			pgerror.New(pgerror.InvalidDatetimeFormat, "datetime format is zoned or undated, but not timed")
	}
	if !datetime.ValidDate(scanned.Date) {
		return moment{}, pgerror.New(pgerror.DatetimeFieldOverflow, "date out of range: \"%s\"", text)
	}
	var iso []byte
	if parts.Date {
		iso = []byte(types.Format(types.Date, types.IntValue(scanned.Date), &types.Settings{}) + " ")
	}
	if parts.Time {
		iso = datetime.AppendTime(iso, scanned.Clock)
	}
	if parts.Zone {
		instant, _ := scanned.Zone.Join(scanned.Date, scanned.Clock)
		iso = datetime.AppendOffset(iso, scanned.Zone.At(instant).Offset, true)
	}
	m, ok := readMoment(string(iso))
	if !ok {
		return m, pgerror.Unsupported("a date before the year 1 in a JSON path")
	}
	return m, nil
}

// withOffset returns a text that ends in a zone's abbreviation, such as EST, with that zone's offset instead.
func withOffset(text string) string {
	parts := abbreviated.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	zone, known := datetime.Abbreviation(parts[2])
	local, err := types.Parse(types.Timestamp, parts[1], &types.Settings{})
	if !known || err != nil {
		return text
	}
	return string(datetime.AppendOffset([]byte(parts[1]), zone.At(local.N).Offset, true))
}
