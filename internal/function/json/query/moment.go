package query

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/jsonpath"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// A moment is a date, a time or a timestamp, which JSON lacks. While a path
// runs it is a string in ISO form behind momentMark, which no real string holds.
const momentMark = "\x00"

// isoSyntax captures a date, a time and an offset from UTC.
var isoSyntax = regexp.MustCompile(`^\s*(\d{1,9}-\d\d?-\d\d?)?(?:(?:^|[ T])(\d\d?:\d\d?:\d\d?(?:\.\d+)?) ?(Z|[-+]\d\d?(?::\d\d)?)?)?\s*$`)

// abbreviated captures a timestamp and the abbreviation of a zone.
var abbreviated = regexp.MustCompile(`^(.*:[\d.]+) ?([A-Za-z]{2,10})$`)

type moment struct {
	t    types.Type
	text string
}

// readMoment gives a text the type that its parts imply.
func readMoment(text string) (moment, bool) {
	parts := isoSyntax.FindStringSubmatch(text)
	if parts == nil || parts[1]+parts[2] == "" {
		return moment{}, false
	}
	m, date, clock, offset := moment{types.Date, parts[1]}, parts[1], parts[2], parts[3]
	switch {
	case clock == "":
	case date == "" && offset == "":
		m = moment{types.Time, clock}
	case date == "":
		m = moment{types.TimeTZ, clock + offset}
	case offset == "":
		m = moment{types.Timestamp, date + " " + clock}
	default:
		m = moment{types.TimestampTZ, date + " " + clock + offset}
	}
	return m, true
}

func isMoment(item jsonb.Value) bool {
	return item.Kind() == rawjson.String && strings.HasPrefix(item.Scalar(), momentMark)
}

func isString(item jsonb.Value) bool { return item.Kind() == rawjson.String && !isMoment(item) }

func momentOf(item jsonb.Value) moment {
	m, _ := readMoment(item.Scalar()[len(momentMark):])
	return m
}

// plain turns a moment into an ordinary string, and leaves other items alone.
func plain(item jsonb.Value) jsonb.Value {
	if isMoment(item) {
		return jsonb.String(item.Scalar()[len(momentMark):])
	}
	return item
}

func isZoned(t types.Type) bool { return t.Is(types.KindTimeTZ) || t.Is(types.KindTimestampTZ) }
func isTime(t types.Type) bool  { return t.Is(types.KindTime) || t.Is(types.KindTimeTZ) }

// in converts m to type t.
func (q *Query) in(t types.Type, m moment) (types.Value, error) {
	settings := types.Settings{TimeZone: q.Settings.TimeZone, Now: q.Settings.Now}
	if isZoned(t) != isZoned(m.t) && !q.UseZone {
		return types.Null, pgerror.New(pgerror.FeatureNotSupported, "cannot convert value from %s to %s without time zone usage", m.t, t).
			WithHint("Use *_tz() function for time zone support.")
	}
	if m.t.Is(types.KindTimestampTZ) {
		// The other types see an instant as the session's clocks show it.
		v, err := types.Parse(m.t, m.text, &settings)
		if err != nil {
			return types.Null, err
		}
		m.text = types.Format(m.t, v, &settings)
	}
	return types.Parse(t, m.text, &settings)
}

// toMoment applies .datetime() or a method that names the type that it wants.
func (s scope) toMoment(n *jsonpath.Node, item jsonb.Value) error {
	unrecognized := pgerror.New(pgerror.InvalidJSONDatetimeArgument, "%s format is not recognized: %s", n.Text, plain(item).JSON())
	if !isString(item) {
		return unrecognized
	}
	m, ok := readMoment(item.Scalar())
	switch {
	case n.Text == "datetime" && len(n.Args) > 0:
		var err error
		if m, err = readByTemplate(n.Args[0].Value.Scalar(), item.Scalar()); err != nil {
			return err
		}
		ok = true
	case !ok:
		m, ok = readMoment(withOffset(item.Scalar()))
	}
	t, named := types.ByName(strings.ReplaceAll(n.Text, "_", ""))
	if !named {
		t = m.t
	}
	// A time has no date, a date has no time, and a plain timestamp has no offset.
	if !ok || isTime(m.t) && !isTime(t) || m.t.Is(types.KindDate) && isTime(t) || m.t.Is(types.KindTimestamp) && t.Is(types.KindTimeTZ) {
		return unrecognized
	}
	if len(n.Args) > 0 && named {
		digits, fits := number(n.Args[0].Value).Int64()
		if !fits || digits > math.MaxInt32 {
			return pgerror.New(pgerror.InvalidJSONDatetimeArgument,
				"time precision of jsonpath item method .%s() is out of range for type integer", n.Text)
		}
		t = t.WithTypmod(int32(min(digits, 6)))
	}
	v, err := s.in(t, m)
	if IsFault(err) {
		return unrecognized
	} else if err != nil {
		return err
	}
	if t.Is(types.KindTimeTZ) {
		// Here, unlike in to_json, the offset always has its minutes.
		clock := v.TimeTZ()
		return s.pass(n.Next, jsonb.String(momentMark+string(datetime.AppendOffset(datetime.AppendTime(nil, clock.Micros), clock.Offset, true))))
	}
	shown := types.Settings{TimeZone: s.Settings.TimeZone}
	shown.DateStyle.Output = datetime.OutputXSD
	if m.t.Is(types.KindTimestampTZ) && t.Is(types.KindTimestampTZ) {
		// An instant keeps the offset that it was written with.
		offset, _ := datetime.ParseOffset(strings.Replace(isoSyntax.FindStringSubmatch(m.text)[3], "Z", "+0", 1))
		shown.TimeZone = datetime.FixedZone(offset)
	}
	return s.pass(n.Next, jsonb.String(momentMark+types.Format(t, v, &shown)))
}

// compareMoments orders two moments in the wider of their types. A time has no
// order with a date or a timestamp.
func (q *Query) compareMoments(a, b moment) (order int, ok bool, err error) {
	if isTime(a.t) != isTime(b.t) || a.text == "" || b.text == "" {
		return 0, false, nil
	}
	t := types.Type{Kind: max(a.t.Kind, b.t.Kind)}
	x, errA := q.in(t, a)
	y, errB := q.in(t, b)
	// A date may lie beyond every timestamp.
	switch beyond := pgerror.DatetimeFieldOverflow; {
	case pgerror.CodeOf(errA) == beyond && errB == nil:
		return 1, true, nil
	case pgerror.CodeOf(errB) == beyond && errA == nil:
		return -1, true, nil
	}
	if err = cmp.Or(errA, errB); err != nil {
		return 0, false, err
	}
	return types.Compare(t, x, y), true, nil
}
