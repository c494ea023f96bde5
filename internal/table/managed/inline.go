package managed

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Column is a column of a table.
type Column struct {
	// ID is permanent, and is the column's field ID in Parquet.
	ID   int32
	Name string
	Type types.Type
	// Missing is the value in the segments that lack the column.
	Missing types.Value
	// Unique says that no two rows have the same value, and Sought that keys are
	// looked up by it. Both only guide the writing of files.
	Unique, Sought bool
}

// Form returns the form in which values of a declared type are held.
func Form(declared types.Type) types.Type {
	if declared.Is(types.KindNumeric) {
		return types.NumericFor(declared.Typmod()).InDomainOf(declared)
	}
	return declared
}

// Inline is a few rows that live in the log itself.
type Inline struct {
	columns []Column // of which the IDs and types count
	rows    [][]types.Value
	size    int
}

type storedInline struct {
	Columns []storedColumn `json:"columns"`
	Rows    int            `json:"rows"`
	// Values has, row by row, each value's length plus one as a varint, or 0
	// for NULL, and then the value in PostgreSQL's binary form.
	Values []byte `json:"values"`
}

type storedColumn struct {
	ID int32 `json:"id"`
	types.Stored
}

// MarshalJSON implements [json.Marshaler].
func (in *Inline) MarshalJSON() ([]byte, error) {
	stored := storedInline{Rows: len(in.rows)}
	for _, c := range in.columns {
		stored.Columns = append(stored.Columns, storedColumn{c.ID, c.Type.Stored()})
	}
	var value []byte
	for _, row := range in.rows {
		for i, v := range row {
			if v.Null {
				stored.Values = append(stored.Values, 0)
				continue
			}
			value = types.AppendExactBinary(value[:0], in.columns[i].Type, v)
			stored.Values = append(binary.AppendUvarint(stored.Values, uint64(len(value))+1), value...)
		}
	}
	return json.Marshal(stored)
}

var errInline = pgerror.New(pgerror.DataCorrupted, "inline rows do not match their columns")

// UnmarshalJSON implements [json.Unmarshaler].
func (in *Inline) UnmarshalJSON(data []byte) error {
	var stored storedInline
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if stored.Rows < 0 || stored.Rows > inlineRows || stored.Rows*len(stored.Columns) > len(stored.Values) {
		return errInline
	}
	*in = Inline{size: len(stored.Values), columns: make([]Column, len(stored.Columns)), rows: make([][]types.Value, stored.Rows)}
	for i, c := range stored.Columns {
		t, err := c.Type()
		if err != nil {
			return err
		}
		in.columns[i] = Column{ID: c.ID, Type: Form(t)}
	}
	rest, values := stored.Values, make([]types.Value, stored.Rows*len(in.columns))
	for i := range values {
		length, n := binary.Uvarint(rest)
		if n <= 0 || length > uint64(len(rest)-n)+1 {
			return errInline
		}
		if values[i], rest = types.Null, rest[n:]; length > 0 {
			var err error
			if values[i], err = types.ParseBinary(in.columns[i%len(in.columns)].Type, rest[:length-1]); err != nil {
				return err
			}
			rest = rest[length-1:]
		}
	}
	for i := range in.rows {
		in.rows[i] = slices.Clip(values[i*len(in.columns) : (i+1)*len(in.columns)])
	}
	return nil
}

// appendRows appends the live rows of an inline segment as values of the given
// columns, each followed by its locator.
func (s *Segment) appendRows(rows [][]types.Value, columns []Column) ([][]types.Value, error) {
	from := make([]int, len(columns))
	migrations := map[int]types.Migration{}
	for i, c := range columns {
		if from[i] = i; i >= len(s.Inline.columns) || s.Inline.columns[i].ID != c.ID {
			from[i] = slices.IndexFunc(s.Inline.columns, func(held Column) bool { return held.ID == c.ID })
		}
		if from[i] < 0 {
			continue
		}
		if migrate := types.Migrate(s.Inline.columns[from[i]].Type, c.Type); migrate != nil {
			migrations[i] = migrate
		}
	}
	values := make([]types.Value, 0, int(s.live())*(len(columns)+1))
	for position, held := range s.Inline.rows {
		if s.Deleted != nil && s.Deleted.ContainsInt(position) {
			continue
		}
		start := len(values)
		for i, j := range from {
			if j < 0 {
				values = append(values, columns[i].Missing)
			} else {
				values = append(values, held[j])
			}
		}
		for i, migrate := range migrations {
			if values[start+i].Null {
				continue
			}
			var err error
			if values[start+i], err = migrate(values[start+i]); err != nil {
				return nil, err
			}
		}
		values = append(values, types.IntValue(int64(s.First)+int64(position)))
		rows = append(rows, slices.Clip(values[start:]))
	}
	return rows, nil
}
