package door

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

var errNoOwner = errors.New("no process of this machine holds the other end")

// ownerOf returns the OS user whose socket is the other end of a connection.
func ownerOf(c Connection) (uid uint32, err error) {
	server, serverIsTCP := c.Local.(*net.TCPAddr)
	client, clientIsTCP := c.Remote.(*net.TCPAddr)
	switch socket, isRaw := c.Socket.(syscall.Conn); {
	case serverIsTCP && clientIsTCP:
		uid, err = tcpOwner(normal(client.AddrPort()), normal(server.AddrPort()))
	case isRaw && c.Local.Network() == "unix":
		uid, err = unixOwner(socket)
	default:
		err = errNoOwner
	}
	if err == nil && strconv.Itoa(int(uid)) == unmappedUser() {
		return 0, errNoOwner
	}
	return uid, err
}

// normal gives an address one spelling: IPv4 that is mapped into IPv6 becomes IPv4.
func normal(a netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(a.Addr().Unmap().WithZone(""), a.Port())
}

// tcpSocket is what the kernel says of one end of a connection.
type tcpSocket struct {
	own, peer netip.AddrPort
	uid       uint32
	// held is false once the process has closed the socket. The kernel may then
	// name root as its owner, though what it sent can still be read.
	held bool
}

func (s tcpSocket) connects(client, server netip.AddrPort) bool {
	return s.held && s.own == client && s.peer == server
}

func tcpOwner(client, server netip.AddrPort) (uint32, error) {
	// Where there is no such connection, the kernel answers with a listener on the client's port.
	if socket, err := askSockDiag(client, server); err == nil && socket.connects(client, server) {
		return socket.uid, nil
	}
	// Emulators and sandboxes lack sock_diag. The tables take longer, since they list every socket.
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		if socket, found := findInTable(table, client, server); found {
			return socket.uid, nil
		}
	}
	return 0, errNoOwner
}

func unixOwner(socket syscall.Conn) (uint32, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var asking error
	err = raw.Control(func(fd uintptr) {
		peer, asking = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(err, asking); err != nil {
		return 0, err
	}
	return peer.Uid, nil
}

// unmappedUser returns the ID under which the kernel shows all the users that the
// process's user namespace does not map. It is empty if that maps everybody.
var unmappedUser = sync.OnceValue(func() string {
	mapping, err := os.ReadFile("/proc/self/uid_map")
	if err != nil || slices.Equal(strings.Fields(string(mapping)), []string{"0", "0", "4294967295"}) {
		return ""
	}
	overflow, err := os.ReadFile("/proc/sys/kernel/overflowuid")
	if err != nil {
		return "65534"
	}
	return strings.TrimSpace(string(overflow))
})
