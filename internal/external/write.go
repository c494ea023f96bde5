package external

import (
	"context"

	"github.com/dfd-sql/dfd/internal/table/iceberg"
)

// Writable is a [Catalog] of Iceberg tables that can be created and changed.
type Writable interface {
	// Draft returns a table as the statement sees it, or nil. It reads none of the table's files.
	Draft(ctx context.Context, req Request) (*iceberg.Draft, error)
	// Create returns the draft of a new table.
	Create(ctx context.Context, name string, design iceberg.Design) (*iceberg.Draft, error)
}

// Change is a table of an external schema, with what a transaction has done to it.
type Change struct {
	// Schema is the OID of the table's.
	Schema uint32
	Name   string
	Draft  *iceberg.Draft
}

// IsTo reports whether c, which may be nil, is a change to a table.
func (c *Change) IsTo(schema uint32, name string) bool {
	return c != nil && c.Schema == schema && c.Name == name
}

// With returns a change to the same table that has another draft.
func (c Change) With(draft *iceberg.Draft) *Change {
	c.Draft = draft
	return &c
}

// OpenDraft returns the table of a draft.
func OpenDraft(ctx context.Context, draft *iceberg.Draft, how iceberg.Reading) (*Table, error) {
	opened, err := draft.Open(ctx, how)
	if err != nil {
		return nil, err
	}
	t := &Table{Rows: opened.Rows, Comment: opened.Comment}
	for _, c := range opened.Columns {
		t.Columns = append(t.Columns, Column{Name: c.Name, Type: c.Type, NotNull: c.NotNull, Comment: c.Comment})
	}
	if t.Rows != nil && !how.ForWriting {
		t.Columns = append(t.Columns, ColumnsOf(t.Rows.Fields()[len(t.Columns):])...)
	}
	return t, nil
}
