package stores

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/integration/internal/emulator"
	"github.com/dfd-sql/dfd/integration/internal/nodes"
)

func expectError(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if _, err := nodes.TryQuery(t.Context(), conn, sql); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

// testWarehouse has nodes race to commit, while the answers to some commits are lost.
func (c *cloud) testWarehouse(t *testing.T) {
	cluster := c.startNodes(t, 3)
	nodes.Query(t, cluster[0].Connect(t), "CREATE TABLE counter AS SELECT 0 AS n; CREATE TABLE visits (n int)")
	c.toLose.Store(4)
	var clients sync.WaitGroup
	for _, node := range cluster {
		conn := node.Connect(t)
		clients.Go(func() {
			for range 10 {
				for _, sql := range []string{"INSERT INTO visits VALUES (1)", "UPDATE counter SET n = n + 1"} {
					if _, err := nodes.TryQuery(t.Context(), conn, sql); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	clients.Wait()
	for _, node := range cluster {
		node.Kill()
	}
	nodes.Expect(t, c.startNodes(t, 1)[0].Connect(t), "SELECT n, (SELECT count(*) FROM visits) FROM counter", "30|30")
}

func (c *cloud) testCopy(t *testing.T) {
	cluster := c.startNodes(t, 3, "--set=dfd.distribute=always")
	writer, reader := cluster[0].Connect(t), cluster[1].Connect(t)
	nodes.Query(t, writer,
		"CREATE TABLE t AS SELECT n, md5(n::text) AS hash, 'a b+é/' || n % 3 AS k FROM generate_series(1, 250000) n")
	const summary = "SELECT count(*), sum(n), max(hash), count(DISTINCT k), min(k) FROM "
	want := nodes.Query(t, reader, summary+"t")
	for _, target := range []struct{ name, options string }{
		{"one file.parquet", "FORMAT parquet"}, {"one.csv", "FORMAT csv, HEADER"},
		{"folder/", "FORMAT json, COMPRESSION zstd"},
		{"parts", "PARTITION_BY k"}, {"parts", "PARTITION_BY k, OVERWRITE"},
	} {
		nodes.Query(t, writer, fmt.Sprintf("COPY t TO '%s' (%s)", c.path(t, target.name), target.options))
		nodes.Expect(t, writer, summary+"'"+c.path(t, target.name)+"'", want)
	}
	nodes.Query(t, reader, "TRUNCATE t; COPY t FROM '"+c.path(t, "one.csv")+"' (FORMAT csv, HEADER)")
	nodes.Expect(t, writer, summary+"t", want)
	for _, root := range c.spellings {
		nodes.Expect(t, reader, summary+"'"+root+"/"+t.Name()+"/part?/*/*.parquet'", want)
	}
}

func (c *cloud) testCache(t *testing.T) {
	folder := "--cache-dir=" + t.TempDir()
	conn := c.startNodes(t, 1, folder)[0].Connect(t)
	nodes.Query(t, conn, "CREATE TABLE t AS SELECT n, md5(n::text) AS hash FROM generate_series(1, 100000) n")
	nodes.Query(t, conn, "COPY t TO '"+c.path(t, "f.parquet")+"'")
	sql := "SELECT count(*), max(f.hash) FROM t JOIN '" + c.path(t, "f.parquet") + "' f USING (n, hash)"
	want := nodes.Query(t, conn, sql)
	before := c.dataReads.Load()
	nodes.Expect(t, conn, sql, want)
	if reads := c.dataReads.Load() - before; before == 0 || reads > 0 {
		t.Errorf("the second run read from the store %d times", reads)
	}
	nodes.Query(t, conn, "COPY (SELECT n, hash FROM t WHERE n = 1) TO '"+c.path(t, "f.parquet")+"'")
	nodes.Expect(t, c.startNodes(t, 1, folder)[0].Connect(t), sql, "1|c4ca4238a0b923820dcc509a6f75849b")
}

func (c *cloud) testRefusals(t *testing.T) {
	conn := c.startNodes(t, 1)[0].Connect(t)
	absent, file := strings.Replace(c.root, "lake", "absent", 1)+"/f.parquet", c.path(t, "f.parquet")
	expectError(t, conn, "SELECT * FROM '"+absent+"'", `bucket "absent" does not exist`)
	expectError(t, conn, "COPY (SELECT 1) TO '"+absent+"'", `bucket "absent" does not exist`)
	expectError(t, conn, "SELECT * FROM '"+file+"'", `"`+file+`": file does not exist`)
	nodes.Expect(t, conn, "COPY (SELECT 1) TO '"+file+"'; SELECT * FROM '"+file+"'", "1")
	if c.checksCredentials {
		expectError(t, conn, "SELECT * FROM read_parquet('"+file+"', anonymous => 'true')", `bucket "lake" is denied`)
	}
	confined := c.startNodes(t, 1, "--allow-path="+c.path(t, "open"))[0].Connect(t)
	expectError(t, confined, "SELECT * FROM '"+file+"'", "outside the allowed paths")
	file = c.path(t, "open/f.csv")
	nodes.Expect(t, confined, "COPY (SELECT 2) TO '"+file+"'; SELECT * FROM '"+file+"'", "2")
}

func (c *cloud) testSAS(t *testing.T) {
	owner := emulator.ConnectionString(c.address())
	client := must(container.NewClientFromConnectionString(owner, emulator.Bucket, nil))
	signed := must(client.GetSASURL(sas.ContainerPermissions{Read: true, List: true}, time.Now().Add(time.Hour), nil))
	_, token, _ := strings.Cut(signed, "?")
	c.put(t, "t/f.csv", []byte("n\n7\n"))
	conn := nodes.Start(t, nodes.Options{Args: []string{c.path(t, "t")}, Env: []string{
		"AZURE_STORAGE_CONNECTION_STRING=", "AZURE_STORAGE_KEY=", "AZURE_STORAGE_ACCOUNT_KEY=",
		"AZURE_STORAGE_ACCOUNT=" + emulator.Account, "AZURE_STORAGE_SAS_TOKEN=" + token,
		"AZURE_STORAGE_SERVICE_ENDPOINT=http://" + c.address() + "/" + emulator.Account,
	}})[0].Connect(t)
	nodes.Expect(t, conn, "TABLE t", "7")
	expectError(t, conn, "COPY t TO '"+c.path(t, "copy.csv")+"'", `bucket "lake" is denied`)
}
