package main

import (
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/testport"
)

// dialAsStranger makes its socket on a thread that acts for another OS user, who then owns it.
func dialAsStranger(address string) (conn net.Conn, err error) {
	const stranger = 4711
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err = unix.Setfsuid(stranger); err == nil {
			conn, err = dialTCP(address)
		}
		err = errors.Join(err, unix.Setfsuid(0))
	}()
	<-done
	return conn, err
}

func TestOtherUsersGetInOnlyWithAPassword(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act for another user")
	}
	for _, test := range []struct{ name, host, variable, password, refusal string }{
		{name: "IPv4", host: "127.0.0.1", refusal: passwordVariable},
		{name: "IPv6", host: "::1", refusal: passwordVariable},
		{name: "password", host: "127.0.0.1", variable: "DFD_PASSWORD=word", password: "word"},
		{name: "insecure", host: "127.0.0.1", variable: "DFD_INSECURE=true"},
	} {
		t.Run(test.name, func(t *testing.T) {
			probe, err := net.Listen("tcp", net.JoinHostPort(test.host, "0"))
			if err != nil {
				t.Skip(err)
			}
			probe.Close()
			free := func() string {
				_, port, _ := net.SplitHostPort(testport.FreeAddress(t))
				return net.JoinHostPort(test.host, port)
			}
			postgres, web, arrow := free(), free(), free()
			cmd := command(t, t.TempDir(), "--listen", postgres, "--http-listen", web, "--flight-sql-listen", arrow)
			cmd.Env = append(cmd.Env, test.variable)
			launch(t, cmd)

			owner := visitor{dial: dialTCP, password: test.password}
			stranger := visitor{dial: dialAsStranger, password: test.password}
			for v, want := range map[*visitor]string{&owner: "", &stranger: test.refusal} {
				expectRefusal(t, "PostgreSQL", v.overPostgres(t, postgres), want)
				expectRefusal(t, "Flight SQL", v.overFlightSQL(t, arrow), want)
				expectRefusal(t, "the console", v.overConsole(t, web), want)
				expectRefusal(t, "the console's page", v.request(t, http.MethodGet, web, "/"), want)
				v.expectOpenRoutes(t, web)
			}
		})
	}
}

// distantListener makes its clients seem to be on another machine.
type distantListener struct{ net.Listener }

type distantConn struct{ net.Conn }

func (l distantListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return distantConn{conn}, err
}

func (distantConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(outerHost), Port: 1} }

func TestAnEmbeddedEngineRefusesAnUnknownOwner(t *testing.T) {
	for insecure, want := range map[bool]string{false: passwordVariable, true: ""} {
		engine := must(dfd.Open(t.Context(), dfd.Options{Warehouse: t.TempDir(), Insecure: insecure}))
		listener, served := listenAnywhere(t), make(chan error)
		go func() { served <- engine.Serve(t.Context(), distantListener{listener}) }()
		expectRefusal(t, "PostgreSQL", visitor{dial: dialTCP}.overPostgres(t, listener.Addr().String()), want)
		listener.Close()
		<-served
		engine.Close()
	}
}

// outerHost is an address that is not loopback's. It is reserved for examples.
const outerHost = "192.0.2.1"

// isolate runs the calling test again in a network namespace that has only loopback
// and outerHost. It reports whether this is that run.
func isolate(t *testing.T) bool {
	const marker = "TEST_IN_NAMESPACE"
	if os.Getenv(marker) == "" {
		cmd := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), marker+"=1")
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		if said, err := cmd.CombinedOutput(); cmd.Process == nil {
			t.Skip("cannot make a network namespace: ", err)
		} else if err != nil {
			t.Errorf("%v:\n%s", err, said)
		}
		return false
	}
	fd := must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0))
	defer unix.Close(fd)
	loopback, alias := must(unix.NewIfreq("lo")), must(unix.NewIfreq("lo:1"))
	loopback.SetUint16(unix.IFF_UP)
	err := errors.Join(
		unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, loopback),
		alias.SetInet4Addr(net.ParseIP(outerHost).To4()),
		unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias),
	)
	if errors.Is(err, fs.ErrPermission) {
		t.Skip("cannot set up a network namespace: ", err)
	} else if err != nil {
		t.Fatal(err)
	}
	return true
}

func TestPlainConnectionsFromOtherMachines(t *testing.T) {
	if !isolate(t) {
		return
	}
	const needsTLS, plainPassword, redirect = "must use TLS", "only over TLS", "303 See Other https://"
	for _, test := range []struct {
		name        string
		certificate bool
		flag        string
		password    string
		// These are the refusals of a plain connection.
		postgres, flightSQL, console, page string
	}{
		{"a certificate", true, "", "first-word", needsTLS, "Unavailable", needsTLS, redirect},
		{"no certificate", false, "", "first-word", "", plainPassword, plainPassword, redirect},
		{"a certificate and a proxy", true, "--behind-tls-proxy", "first-word", "", "", "", ""},
		{"a proxy", false, "--behind-tls-proxy", "first-word", "", "", "", ""},
		{"no password", false, "--insecure", "", "", "", "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			const postgres, web, arrow = ":5433", ":8433", ":8815"
			args := strings.Fields(test.flag + " --listen :5433 --http-listen :8433 --flight-sql-listen :8815")
			cmd := command(t, t.TempDir(), args...)
			cmd.Env = append(cmd.Env, "DFD_PASSWORD="+test.password)
			if test.certificate {
				cmd = secured(t, t.TempDir(), args...)
			}
			launch(t, cmd)

			v := visitor{dial: dialTCP, password: test.password}
			expectRefusal(t, "PostgreSQL", v.overPostgres(t, outerHost+postgres), test.postgres)
			expectRefusal(t, "Flight SQL", v.overFlightSQL(t, outerHost+arrow), test.flightSQL)
			expectRefusal(t, "the console", v.overConsole(t, outerHost+web), test.console)
			expectRefusal(t, "the console's page", v.request(t, http.MethodGet, outerHost+web, "/"), test.page)
			v.expectOpenRoutes(t, outerHost+web)

			expectRefusal(t, "PostgreSQL over loopback", v.overPostgres(t, "127.0.0.1"+postgres), "")
			expectRefusal(t, "the console over loopback", v.overConsole(t, "127.0.0.1"+web), "")
			if !test.certificate {
				expectRefusal(t, "Flight SQL over loopback", v.overFlightSQL(t, "127.0.0.1"+arrow), "")
			}

			v.encrypted = true
			expectRefusal(t, "PostgreSQL over TLS", v.overPostgres(t, outerHost+postgres), "")
			expectRefusal(t, "Flight SQL over TLS", v.overFlightSQL(t, outerHost+arrow), "")
			expectRefusal(t, "the console over TLS", v.overConsole(t, outerHost+web), "")
		})
	}
}

func modeOf(path string) fs.FileMode { return must(os.Stat(path)).Mode().Perm() }

// expectModes checks all that a folder holds, which must include the given kind of file.
func expectModes(t *testing.T, root string, folders, files fs.FileMode, extension string) {
	t.Helper()
	found := false
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		want := files
		if entry.IsDir() {
			want = folders
		}
		if got := modeOf(path); got != want {
			t.Errorf("%s has the mode %o, want %o", path, got, want)
		}
		found = found || filepath.Ext(path) == extension
		return nil
	})
	if err != nil || !found {
		t.Errorf("%s has no %s file: %v", root, extension, err)
	}
}

func TestTheWarehouseIsPrivateAndExportsAreNot(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o002))
	for _, test := range []struct {
		name string
		// made is the mode of the folder that the operator makes, or 0.
		made, root, folders, files fs.FileMode
	}{
		{"new", 0, 0o700, 0o700, 0o600},
		{"the operator's", 0o755, 0o755, 0o700, 0o600},
		{"shared with a group", fs.ModeSetgid | 0o775, 0o775, 0o770, 0o660},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			warehouse := filepath.Join(dir, "dfd-data")
			if test.made != 0 {
				if err := errors.Join(os.Mkdir(warehouse, 0), os.Chmod(warehouse, test.made)); err != nil {
					t.Fatal(err)
				}
			}
			p := start(t, dir, "--spill-dir", "spill", "--memory-limit", "32MB")
			conn := p.connect(t)
			expect(t, conn, "CREATE TABLE t AS SELECT generate_series(1, 100000) AS n", "")
			expect(t, conn, "COPY t TO 'exports/t/t.parquet' (FORMAT parquet)", "")
			expect(t, conn, "SELECT count(DISTINCT repeat(n::text, 100)) FROM t", "100000")
			_ = p.stop(syscall.SIGKILL)

			if got := modeOf(warehouse); got != test.root {
				t.Errorf("the warehouse has the mode %o", got)
			}
			if got := modeOf(filepath.Join(dir, "spill")); got != 0o700 {
				t.Errorf("the spill folder has the mode %o", got)
			}
			expectModes(t, warehouse, test.folders, test.files, ".parquet")
			expectModes(t, filepath.Join(dir, "exports"), 0o775, 0o664, ".parquet")
		})
	}
}

func TestAnOpenLogIsClosedToOtherUsers(t *testing.T) {
	dir := t.TempDir()
	log := filepath.Join(dir, "dfd-data", "log")
	_ = start(t, dir).stop(syscall.SIGKILL)
	if err := os.Chmod(log, 0o755); err != nil {
		t.Fatal(err)
	}
	start(t, dir)
	if got := modeOf(log); got != 0o700 {
		t.Errorf("the log has the mode %o", got)
	}
}
