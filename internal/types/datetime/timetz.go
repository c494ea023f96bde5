package datetime

import "encoding/binary"

// TimeTZ is a time of day with the offset of its zone.
type TimeTZ struct {
	Micros int64
	// Offset is in seconds east of Greenwich.
	Offset int32
}

// UTC returns the time at Greenwich, which may lie in the day before or after.
func (t TimeTZ) UTC() int64 { return t.Micros - int64(t.Offset)*Second }

// Encode appends the twelve bytes by which vectors hold t.
func (t TimeTZ) Encode(dst []byte) []byte {
	return Interval{Micros: t.Micros, Days: t.Offset}.Encode(dst)
}

// DecodeTimeTZ reverses Encode. It tolerates the arbitrary bytes of a NULL.
func DecodeTimeTZ(s string) TimeTZ {
	var b [12]byte
	copy(b[:], s)
	return TimeTZ{int64(binary.LittleEndian.Uint64(b[:])), int32(binary.LittleEndian.Uint32(b[8:]))}
}
