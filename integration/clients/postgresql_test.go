package clients_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/testport"
)

// postgreSQL is a real server to compare with. It has the same roles as a [cluster].
type postgreSQL struct{ address string }

func (p postgreSQL) dsn(database string) string {
	return fmt.Sprintf("postgres://dfd@%s/%s", p.address, database)
}

func startPostgreSQL(t *testing.T) postgreSQL {
	t.Helper()
	folder, err := os.MkdirTemp("", "postgresql") // only its owner could enter a t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	user := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		const nobody = 65534
		user.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(folder, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(name, append(args, "-D", folder)...)
		cmd.Dir, cmd.SysProcAttr = folder, user
		return cmd
	}
	run(t, command("initdb", "--username=dfd", "--auth=trust", "--locale=C", "--encoding=UTF8", "--no-sync"))

	p := postgreSQL{address: testport.FreeAddress(t)}
	host, port, _ := net.SplitHostPort(p.address)
	server := command("postgres", "-h", host, "-p", port, "-k", folder, "-F", "-c", "TimeZone=UTC")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGINT) // it may have exited already
		_ = server.Wait()
	})
	for deadline := time.Now().Add(time.Minute); exec.Command("pg_isready", "-h", host, "-p", port).Run() != nil; {
		if time.Sleep(50 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal("PostgreSQL did not start")
		}
	}
	psql(t, p.dsn("postgres"), "CREATE DATABASE dfd; CREATE ROLE analyst LOGIN")
	return p
}
