package clients_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The same program must print the same on PostgreSQL and on dfd.
func TestJDBC(t *testing.T) {
	browse := func(address, options string) string {
		url := fmt.Sprintf("jdbc:postgresql://%s/dfd?%s", address, options)
		return run(t, exec.Command("java", "-Duser.timezone=Asia/Tokyo", "-cp", os.Getenv("JDBC_JAR"), "testdata/Browse.java", url, password))
	}
	c, reference := startCluster(t), startPostgreSQL(t)
	psql(t, c.dsn("dfd", 0), loadSchema)
	psql(t, reference.dsn("dfd"), loadSchema)
	want := browse(reference.address, "")
	if !strings.HasSuffix(want, "done\n") {
		t.Fatalf("the program stopped early:\n%s", want)
	}
	wantSame(t, browse(c.nodes[2].SQL, "sslmode=verify-full&sslrootcert="+c.certificate), want)
}
