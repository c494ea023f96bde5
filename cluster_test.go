package dfd_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/inmem"
)

// cluster is some engines in one process, named n0, n1 and so on.
type cluster struct {
	network *inmem.Network
	engines []*dfd.Engine
	members transport.Fixed
	// alive is how many of the first nodes are members, and place where their tasks run.
	alive atomic.Int32
	place transport.Placement
}

func (c *cluster) Members() []transport.Member { return c.members[:c.alive.Load()] }

func startCluster(t testing.TB, size int, extensionOf func(node int) dfd.Extension) *cluster {
	c, warehouse := &cluster{network: inmem.NewNetwork(), place: transport.RoundRobin}, t.TempDir()
	for i := range size {
		c.members = append(c.members, transport.Member{Node: transport.Node{Name: fmt.Sprint("n", i), Address: fmt.Sprint("n", i)}})
	}
	c.alive.Store(int32(size))
	for i, m := range c.members {
		engine := must(dfd.Open(t.Context(), dfd.Options{
			Warehouse: warehouse, Threads: 1 + i%3, Extensions: []dfd.Extension{extensionOf(i)},
			Settings: map[string]string{"dfd.distribute": "always"},
			Cluster: func(dfd.NodeInfo) (dfd.Cluster, error) {
				place := func(req transport.PlacementRequest) int { return c.place(req) }
				return dfd.Cluster{Name: m.Name, Transport: c.network, Membership: c, Placement: place}, nil
			},
		}))
		t.Cleanup(func() { engine.Close() })
		c.network.Register(m.Address, engine.Worker())
		c.engines = append(c.engines, engine)
	}
	return c
}

// onOneAndThree runs a test on a lone node, and on a cluster.
func onOneAndThree(t *testing.T, e dfd.Extension, test func(t *testing.T, s *dfd.Session)) {
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			c := startCluster(t, size, func(int) dfd.Extension { return e })
			test(t, connect(t, c.engines[size-1], asText))
		})
	}
}

func expectIn(t testing.TB, s *dfd.Session, sql string, parts ...string) {
	t.Helper()
	got := ask(t, s, sql)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s\n got %s\nwant it to hold %s", sql, got, part)
		}
	}
}

// integers returns a schema of bigint columns.
func integers(names ...string) *arrow.Schema {
	var fields []arrow.Field
	for _, name := range names {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	}
	return arrow.NewSchema(fields, nil)
}

// readerOf returns one batch of rows under a schema of [integers].
func readerOf(schema *arrow.Schema, rows [][]int64) (array.RecordReader, error) {
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for _, row := range rows {
		for i, n := range row {
			b.Field(i).(*array.Int64Builder).Append(n)
		}
	}
	return array.NewRecordReader(schema, []arrow.RecordBatch{b.NewRecordBatch()})
}

func TestPlacement(t *testing.T) {
	c := startCluster(t, 3, func(int) dfd.Extension { return dfd.Extension{Name: "none"} })
	s := connect(t, c.engines[0], asText)
	must(s.Exec(t.Context(), "CREATE TABLE t AS SELECT generate_series(1, 100) AS a"))
	c.place = func(transport.PlacementRequest) int { return 1 }
	expect(t, s, "SELECT sum(a) FROM t", "5050")
	expect(t, s, "SELECT name, tasks_run FROM dfd.nodes WHERE name > 'n0' ORDER BY 1", "n1 0, n2 3")
	c.place = func(transport.PlacementRequest) int { return 3 }
	expect(t, s, "SELECT sum(a) FROM t", "XX000 the placement of tasks chose node number 3, of 3")
}
