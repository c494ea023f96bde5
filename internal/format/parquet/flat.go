package parquet

import (
	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/vector"
)

// flatColumn reads a leaf in its SQL type.
type flatColumn struct {
	chunk
	converts  bool
	converted vector.Vector
}

func (c *flatColumn) open(s *source, l *leaf, m *chunkMeta, stats *format.Stats) error {
	err := c.chunk.open(s, l, m)
	c.noNulls = stats.NoNulls
	proven := l.checks && stats.HasRange && l.isFinite(stats.Min) && l.isFinite(stats.Max)
	c.converts = l.convert != nil && !proven
	return err
}

func (c *flatColumn) read(first int64, n int, rows []int32) (*vector.Vector, error) {
	raw, err := c.chunk.read(first, n, rows)
	if err != nil {
		return nil, err
	}
	if !c.converts {
		raw.Type = c.leaf.sqlType
		return raw, nil
	}
	return &c.converted, c.leaf.toSQL(&c.converted, raw)
}
