package catalog

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/types"
)

// Identity is PostgreSQL's attidentity. It is empty for other columns.
type Identity string

// The kinds of identity column.
const (
	IdentityAlways    Identity = "a"
	IdentityByDefault Identity = "d"
)

// Column is a column of a table or a view.
type Column struct {
	// Number is PostgreSQL's attnum and Parquet's field ID. It is never reused.
	Number int16  `json:"number"`
	Name   string `json:"name"`
	// Type has a numeric in the dynamic form.
	Type    types.Type `json:"-"`
	NotNull bool       `json:"notNull,omitempty"`
	// Collation is empty for that of the type.
	Collation collation.Name `json:"collation,omitempty"`
	// Default is the text of an expression, or empty. It names sequences by
	// their OIDs; [Column.ShowDefault] is for people.
	Default string `json:"default,omitempty"`
	// Identity and Generated columns have their expression in Default too.
	Identity  Identity `json:"identity,omitempty"`
	Generated bool     `json:"generated,omitempty"`
	// Missing is the value, in PostgreSQL's binary form, of the rows that are
	// older than the column. Nil is NULL.
	Missing []byte `json:"missing,omitzero"`
	Comment string `json:"comment,omitempty"`
	// ACL holds what has been granted on this column alone.
	ACL ACL `json:"acl,omitempty"`
}

var sequenceLiteral = regexp.MustCompile(`val\('(\d+)'::regclass`)

// Sequences returns the OIDs of the sequences that the default uses.
func (c *Column) Sequences() (oids []uint32) {
	for _, match := range sequenceLiteral.FindAllStringSubmatch(c.Default, -1) {
		if oid, err := strconv.ParseUint(match[1], 10, 32); err == nil {
			oids = append(oids, uint32(oid))
		}
	}
	return oids
}

// ShowDefault returns the default with its sequences called what name says.
func (c *Column) ShowDefault(name func(oid uint32) string) string {
	text := c.Default
	for _, oid := range c.Sequences() {
		number := "val('" + strconv.FormatUint(uint64(oid), 10) + "'"
		text = strings.ReplaceAll(text, number, "val('"+strings.ReplaceAll(name(oid), "'", "''")+"'")
	}
	return text
}

type (
	plainColumn  Column // without the methods
	storedColumn struct {
		*plainColumn
		Type types.Stored `json:"type"`
	}
)

// MarshalJSON writes the type as its OID and modifier.
func (c *Column) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedColumn{(*plainColumn)(c), c.Type.Stored()})
}

// UnmarshalJSON undoes MarshalJSON.
func (c *Column) UnmarshalJSON(data []byte) error {
	stored := storedColumn{plainColumn: (*plainColumn)(c)}
	err := json.Unmarshal(data, &stored)
	if err == nil {
		c.Type, err = stored.Type.Type()
	}
	return err
}

// Fields returns the names and types of some columns.
func Fields(columns []Column) []types.Field {
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		fields[i] = types.Field{Name: c.Name, Type: c.Type}
	}
	return fields
}
