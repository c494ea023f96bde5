package door

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// connect returns the two ends of a new connection.
func connect(t *testing.T, network, address string) (client net.Conn, accepted Connection) {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Skipf("cannot listen on %s: %v", address, err)
	}
	t.Cleanup(func() { listener.Close() })
	client, err = net.Dial(network, listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	server, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close(); server.Close() })
	return client, Connection{Local: server.LocalAddr(), Remote: server.RemoteAddr(), Socket: server}
}

func endOf(address net.Addr) netip.AddrPort { return normal(address.(*net.TCPAddr).AddrPort()) }

func TestTheOwnerIsFoundOnlyWhileItHoldsTheSocket(t *testing.T) {
	for address, table := range map[string]string{"127.0.0.1:0": "/proc/net/tcp", "[::1]:0": "/proc/net/tcp6"} {
		t.Run(address, func(t *testing.T) {
			client, c := connect(t, "tcp", address)
			if uid, err := ownerOf(c); err != nil || int(uid) != os.Geteuid() {
				t.Errorf("the owner is %d, %v", uid, err)
			}
			own, peer := endOf(c.Remote), endOf(c.Local)
			listed, found := findInTable(table, own, peer)
			if !found || int(listed.uid) != os.Geteuid() {
				t.Errorf("%s has %+v", table, listed)
			}
			if asked, err := askSockDiag(own, peer); err != nil {
				t.Logf("this system has no sock_diag: %v", err)
			} else if asked != listed {
				t.Errorf("sock_diag gives %+v, and the table %+v", asked, listed)
			}

			client.Close()
			if uid, err := ownerOf(c); err == nil {
				t.Errorf("a closed socket belongs to %d", uid)
			}
		})
	}
}

func TestAListenerIsNotTakenForTheClient(t *testing.T) {
	_, c := connect(t, "tcp", "127.0.0.1:0")
	_, other := connect(t, "tcp", "127.0.0.1:0")
	c.Remote = other.Local
	if uid, err := ownerOf(c); err == nil {
		t.Errorf("a connection that does not exist belongs to %d", uid)
	}
}

func TestTheOwnerOfAUnixSocket(t *testing.T) {
	_, c := connect(t, "unix", filepath.Join(t.TempDir(), "s"))
	if uid, err := ownerOf(c); err != nil || int(uid) != os.Geteuid() {
		t.Errorf("the owner is %d, %v", uid, err)
	}
}

func TestAClientWithAMappedAddress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	// Go's own dialer would make an IPv4 socket for such an address.
	fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_STREAM, 0)
	if err != nil {
		t.Skip("there is no IPv6: ", err)
	}
	defer unix.Close(fd)
	server := endOf(listener.Addr())
	if err := unix.Connect(fd, &unix.SockaddrInet6{Addr: server.Addr().As16(), Port: int(server.Port())}); err != nil {
		t.Fatal(err)
	}
	accepted, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer accepted.Close()
	client := endOf(accepted.RemoteAddr())
	listed, found := findInTable("/proc/net/tcp6", client, server)
	if !found || int(listed.uid) != os.Geteuid() {
		t.Errorf("the table has %+v", listed)
	}
	if asked, err := askSockDiag(client, server); err == nil && asked != listed {
		t.Errorf("sock_diag gives %+v, and the table %+v", asked, listed)
	}
}
