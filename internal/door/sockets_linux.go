package door

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The messages of sock_diag(7). Ports and addresses are in the network's byte
// order, and all else in the machine's.
type (
	diagID struct {
		OwnPort, PeerPort       [2]byte
		OwnAddress, PeerAddress [16]byte
		Interface               uint32
		Cookie                  [2]uint32
	}
	diagRequest struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              diagID
	}
	diagReply struct {
		Header                                     unix.NlMsghdr
		Family, State, Timer, Retransmits          uint8
		ID                                         diagID
		Expires, ReadQueue, WriteQueue, UID, Inode uint32
	}
)

// askSockDiag asks the kernel for the one TCP socket that has the given ends.
func askSockDiag(own, peer netip.AddrPort) (tcpSocket, error) {
	const all = ^uint32(0)
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: all}
	if own.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	request.Header = unix.NlMsghdr{
		Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST,
	}
	request.ID.Cookie = [2]uint32{all, all}
	binary.BigEndian.PutUint16(request.ID.OwnPort[:], own.Port())
	binary.BigEndian.PutUint16(request.ID.PeerPort[:], peer.Port())
	copy(request.ID.OwnAddress[:], own.Addr().AsSlice())
	copy(request.ID.PeerAddress[:], peer.Addr().AsSlice())

	reply, err := exchange(request)
	if err != nil {
		return tcpSocket{}, err
	}
	end := func(address [16]byte, port [2]byte) netip.AddrPort {
		ip := netip.AddrFrom16(address)
		if reply.Family == unix.AF_INET {
			ip = netip.AddrFrom4([4]byte(address[:4]))
		}
		return normal(netip.AddrPortFrom(ip, binary.BigEndian.Uint16(port[:])))
	}
	id := reply.ID
	return tcpSocket{
		own: end(id.OwnAddress, id.OwnPort), peer: end(id.PeerAddress, id.PeerPort),
		uid: reply.UID, held: reply.Inode != 0,
	}, nil
}

func exchange(request diagRequest) (reply diagReply, err error) {
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return reply, err
	}
	// The kernel has answered by the time that the request is sent, so nothing needs to block.
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return reply, err
	}
	defer unix.Close(fd)
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return reply, err
	}
	buffer := make([]byte, 1024)
	n, from, err := unix.Recvfrom(fd, buffer, 0)
	if err != nil {
		return reply, err
	}
	_, err = binary.Decode(buffer[:n], binary.NativeEndian, &reply)
	sender, _ := from.(*unix.SockaddrNetlink)
	fromKernel := sender != nil && sender.Pid == 0
	if err != nil || !fromKernel || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return reply, errNoOwner
	}
	return reply, nil
}

// findInTable looks for a client's socket in a file such as /proc/net/tcp.
func findInTable(path string, client, server netip.AddrPort) (_ tcpSocket, found bool) {
	const ownField, peerField, uidField, inodeField = 1, 2, 7, 9
	table, _ := os.ReadFile(path) // A table that is missing lists nothing.
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) <= inodeField {
			continue
		}
		uid, err := strconv.ParseUint(fields[uidField], 10, 32)
		socket := tcpSocket{
			own: parseEnd(fields[ownField]), peer: parseEnd(fields[peerField]),
			uid: uint32(uid), held: fields[inodeField] != "0",
		}
		if err == nil && socket.connects(client, server) {
			return socket, true
		}
	}
	return tcpSocket{}, false
}

// parseEnd reads an address and a port as the tables print them, or returns the zero value.
func parseEnd(text string) netip.AddrPort {
	addressText, portText, _ := strings.Cut(text, ":")
	address, badAddress := hex.DecodeString(addressText)
	port, badPort := strconv.ParseUint(portText, 16, 16)
	// Each four bytes were printed as one number of the machine's.
	for word := address; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	ip, ok := netip.AddrFromSlice(address)
	if !ok || errors.Join(badAddress, badPort) != nil {
		return netip.AddrPort{}
	}
	return normal(netip.AddrPortFrom(ip, uint16(port)))
}
