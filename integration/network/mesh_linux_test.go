package network_test

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// delay is what a packet takes in each direction.
const delay = 5 * time.Millisecond

// host is a new network namespace. A thread that never leaves it does all that must
// happen there, so nothing here can touch the machine's own network.
type host struct {
	address string
	work    chan func()
}

func newHost(t *testing.T, address string) *host {
	h, made := &host{address, make(chan func())}, make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		err := unix.Unshare(unix.CLONE_NEWNET)
		made <- err
		if err != nil {
			return
		}
		for f := range h.work {
			f()
		}
	}()
	if err := <-made; err != nil {
		t.Fatalf("cannot make a network namespace, which takes root: %v", err)
	}
	t.Cleanup(func() { close(h.work) })
	h.run(t, "ip link set lo up")
	h.run(t, "ip address add "+address+"/32 dev lo")
	return h
}

func (h *host) inside(f func() error) error {
	done := make(chan error)
	h.work <- func() { done <- f() }
	return <-done
}

func (h *host) Address() string           { return h.address }
func (h *host) Start(cmd *exec.Cmd) error { return h.inside(cmd.Start) }

func (h *host) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = h.inside(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// run runs a command of iproute2.
func (h *host) run(t *testing.T, command string) {
	t.Helper()
	words := strings.Fields(command)
	var output []byte
	err := h.inside(func() (err error) {
		output, err = exec.Command("/sbin/"+words[0], words[1:]...).CombinedOutput()
		return err
	})
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

// port is a host's end of its link to one other.
type port struct {
	*host
	device string
	tap    *os.File
	// sent counts the bytes that have left by it. While cut is set, they are lost.
	sent atomic.Int64
	cut  atomic.Bool
}

func (h *host) newPort(t *testing.T, device string, peer *host) *port {
	p := &port{host: h, device: device}
	err := h.inside(func() error {
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		request, err := unix.NewIfreq(device)
		if err == nil {
			request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
			err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
		}
		p.tap = os.NewFile(uintptr(fd), device)
		return err
	})
	if err != nil {
		t.Fatalf("cannot make a tap device: %v", err)
	}
	t.Cleanup(func() { p.tap.Close() })
	h.run(t, "ip link set "+device+" up")
	h.run(t, "ip route add "+peer.address+" dev "+device+" src "+h.address)
	return p
}

// wireTo passes the port's packets through a wirefilter to another. On
// the way, each packet has its length before it in two bytes.
func (p *port) wireTo(t *testing.T, other *port) {
	filter := exec.Command("wirefilter", "-d", strconv.Itoa(int(delay.Milliseconds())))
	// It loses its place if a read ends within a length, so this pipe gives each read one packet.
	ends := make([]int, 2)
	if err := unix.Pipe2(ends, unix.O_DIRECT|unix.O_CLOEXEC); err != nil {
		t.Fatal(err)
	}
	stdin, in := os.NewFile(uintptr(ends[0]), "wire"), os.NewFile(uintptr(ends[1]), "wire")
	defer stdin.Close()
	t.Cleanup(func() { in.Close() })
	filter.Stdin = stdin
	out, err := filter.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Start(filter); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = filter.Process.Kill() // it may have exited
		_ = filter.Wait()         // it was killed
	})
	go p.send(in)
	go other.receive(bufio.NewReader(out))
}

func (p *port) send(wire io.Writer) {
	packet := make([]byte, 1<<16)
	for {
		n, err := p.tap.Read(packet[2:])
		if err != nil {
			return
		}
		p.sent.Add(int64(n))
		if !p.cut.Load() {
			binary.BigEndian.PutUint16(packet, uint16(n))
			_, _ = wire.Write(packet[:2+n]) // only fails as the test ends
		}
	}
}

func (p *port) receive(wire io.Reader) {
	packet := make([]byte, 1<<16)
	for {
		if _, err := io.ReadFull(wire, packet[:2]); err != nil {
			return
		}
		n := binary.BigEndian.Uint16(packet)
		if _, err := io.ReadFull(wire, packet[:n]); err != nil {
			return
		}
		_, _ = p.tap.Write(packet[:n]) // a network may lose packets
	}
}

// mesh is three hosts, with a link between every two.
type mesh struct {
	hosts []*host
	// ports are by the numbers of the sender and the receiver.
	ports map[[2]int]*port
}

func newMesh(t *testing.T) *mesh {
	m := &mesh{ports: map[[2]int]*port{}}
	for i := range 3 {
		m.hosts = append(m.hosts, newHost(t, fmt.Sprint("192.0.2.", i+1)))
		for j := range i {
			there := m.hosts[i].newPort(t, fmt.Sprint("to", j), m.hosts[j])
			back := m.hosts[j].newPort(t, fmt.Sprint("to", i), m.hosts[i])
			there.wireTo(t, back)
			back.wireTo(t, there)
			m.ports[[2]int{i, j}], m.ports[[2]int{j, i}] = there, back
		}
	}
	return m
}

// limit sets the speed of every link in each direction, and for how long a packet may queue.
func (m *mesh) limit(t *testing.T, megabits int, queue time.Duration) {
	for _, p := range m.ports {
		p.run(t, fmt.Sprintf("tc qdisc replace dev %s root tbf rate %dmbit burst %d latency %dms",
			p.device, megabits, max(16_000, 500*megabits), queue.Milliseconds()))
	}
}

func (m *mesh) setCut(a, b int, cut bool) {
	m.ports[[2]int{a, b}].cut.Store(cut)
	m.ports[[2]int{b, a}].cut.Store(cut)
}

// sent returns the bytes that all the links have carried.
func (m *mesh) sent() (bytes int64) {
	for _, p := range m.ports {
		bytes += p.sent.Load()
	}
	return bytes
}
