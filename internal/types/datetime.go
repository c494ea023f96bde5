package types

import (
	"encoding/binary"

	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// IntervalValue returns an interval as a Value.
func IntervalValue(iv datetime.Interval) Value {
	return Value{S: string(iv.Encode(make([]byte, 0, 16)))}
}

// Interval returns a value of type interval.
func (v Value) Interval() datetime.Interval { return datetime.DecodeInterval(v.S) }

// TimeTZValue returns a time with time zone as a Value.
func TimeTZValue(t datetime.TimeTZ) Value { return Value{S: string(t.Encode(make([]byte, 0, 12)))} }

// TimeTZ returns a value of type time with time zone.
func (v Value) TimeTZ() datetime.TimeTZ { return datetime.DecodeTimeTZ(v.S) }

func (s *Settings) dateParser() datetime.Parser {
	return datetime.Parser{Zone: s.TimeZone, Order: s.DateStyle.Order, Now: s.Now}
}

func datetimeCodec(t Type) codec {
	switch t.Kind {
	case KindDate:
		return dateCodec{}
	case KindTime:
		return timeCodec{}
	case KindTimeTZ:
		return timeTZCodec{}
	case KindInterval:
		return intervalCodec{}
	}
	return timestampCodec{}
}

type dateCodec struct{}

func (dateCodec) parse(_ Type, text string, s *Settings) (Value, error) {
	date, err := s.dateParser().Date(text)
	return IntValue(date), err
}

func (dateCodec) appendText(dst []byte, _ Type, v Value, s *Settings) []byte {
	return datetime.AppendDate(dst, int32(v.N), s.DateStyle)
}

func (dateCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != 4 {
		return Null, invalidBinary(t)
	}
	date := int32(binary.BigEndian.Uint32(data))
	if !datetime.IsFiniteDate(date) {
		return IntValue(date), nil
	}
	days := int64(date) + datetime.PostgresEpoch
	if !datetime.ValidDate(days) {
		return Null, datetime.ErrDateRange
	}
	return IntValue(days), nil
}

func (dateCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	if datetime.IsFiniteDate(int32(v.N)) {
		v.N -= datetime.PostgresEpoch
	}
	return binary.BigEndian.AppendUint32(dst, uint32(v.N))
}

// timestampCodec serves timestamps with and without time zone.
type timestampCodec struct{}

func (timestampCodec) parse(t Type, text string, s *Settings) (v Value, err error) {
	if t.Kind == KindTimestampTZ {
		v.N, err = s.dateParser().TimestampTZ(text)
	} else {
		v.N, err = s.dateParser().Timestamp(text)
	}
	return IntValue(datetime.RoundTimestamp(v.N, t.Typmod())), err
}

func (timestampCodec) appendText(dst []byte, t Type, v Value, s *Settings) []byte {
	if t.Kind == KindTimestampTZ {
		return datetime.AppendTimestampTZ(dst, v.N, s.TimeZone, s.DateStyle)
	}
	return datetime.AppendTimestamp(dst, v.N, s.DateStyle)
}

func (timestampCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != 8 {
		return Null, invalidBinary(t)
	}
	ts := int64(binary.BigEndian.Uint64(data))
	if datetime.IsFinite(ts) {
		// A sum that overflows lands far below the range.
		ts += datetime.PostgresEpoch * datetime.Day
		if !datetime.ValidTimestamp(ts) {
			return Null, datetime.ErrTimestampRange
		}
	}
	return IntValue(datetime.RoundTimestamp(ts, t.Typmod())), nil
}

func (timestampCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	if datetime.IsFinite(v.N) {
		v.N -= datetime.PostgresEpoch * datetime.Day
	}
	return binary.BigEndian.AppendUint64(dst, uint64(v.N))
}

type timeCodec struct{}

func (timeCodec) parse(t Type, text string, s *Settings) (Value, error) {
	clock, err := s.dateParser().Time(text)
	return IntValue(datetime.RoundTime(clock, t.Typmod())), err
}

func (timeCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	return datetime.AppendTime(dst, v.N)
}

func (timeCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != 8 {
		return Null, invalidBinary(t)
	}
	clock := int64(binary.BigEndian.Uint64(data))
	if clock < 0 || clock > datetime.Day {
		return Null, pgerror.New(pgerror.DatetimeFieldOverflow, "time out of range")
	}
	return IntValue(datetime.RoundTime(clock, t.Typmod())), nil
}

func (timeCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(v.N))
}

type timeTZCodec struct{}

func (timeTZCodec) parse(t Type, text string, s *Settings) (Value, error) {
	clock, err := s.dateParser().TimeTZ(text)
	clock.Micros = datetime.RoundTime(clock.Micros, t.Typmod())
	return TimeTZValue(clock), err
}

func (timeTZCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	return datetime.AppendTimeTZ(dst, v.TimeTZ())
}

func (timeTZCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != 12 {
		return Null, invalidBinary(t)
	}
	clock, err := timeCodec{}.parseBinary(t, data[:8])
	if err != nil {
		return Null, err
	}
	const limit = (datetime.MaxOffsetHours + 1) * 3600
	west := int32(binary.BigEndian.Uint32(data[8:]))
	if west <= -limit || west >= limit {
		return Null, pgerror.New(pgerror.InvalidTimeZoneDisplacement, "time zone displacement out of range")
	}
	return TimeTZValue(datetime.TimeTZ{Micros: clock.N, Offset: -west}), nil
}

func (timeTZCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	clock := v.TimeTZ()
	dst = binary.BigEndian.AppendUint64(dst, uint64(clock.Micros))
	return binary.BigEndian.AppendUint32(dst, uint32(-clock.Offset))
}

// key orders by the time at Greenwich, and then from east to west.
func (timeTZCodec) key(dst []byte, _ Type, v Value) []byte {
	clock := v.TimeTZ()
	return appendIntKey(appendIntKey(dst, clock.UTC()), -int64(clock.Offset))
}

type intervalCodec struct{}

func (intervalCodec) parse(t Type, text string, s *Settings) (Value, error) {
	iv, err := datetime.ParseInterval(text, t.Typmod(), s.IntervalStyle)
	return IntervalValue(iv), err
}

func (intervalCodec) appendText(dst []byte, _ Type, v Value, s *Settings) []byte {
	return datetime.AppendInterval(dst, v.Interval(), s.IntervalStyle)
}

func (intervalCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != 16 {
		return Null, invalidBinary(t)
	}
	iv, err := datetime.Interval{
		Micros: int64(binary.BigEndian.Uint64(data)),
		Days:   int32(binary.BigEndian.Uint32(data[8:])),
		Months: int32(binary.BigEndian.Uint32(data[12:])),
	}.Fit(t.Typmod())
	return IntervalValue(iv), err
}

func (intervalCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	iv := v.Interval()
	dst = binary.BigEndian.AppendUint64(dst, uint64(iv.Micros))
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(iv.Days)), uint32(iv.Months))
}

func (intervalCodec) key(dst []byte, _ Type, v Value) []byte {
	hi, lo := v.Interval().Span()
	return binary.BigEndian.AppendUint64(appendIntKey(dst, hi), lo)
}
